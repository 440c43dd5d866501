"""The manual's examples, run as a reader would copy them."""

import re
import shlex
import subprocess
import sys

import pytest

from runner.cli.main import COMMANDS
from scripts import metric_list
from scripts.findings import FINDINGS, PUBLISHED, RESULTS, TABLE, refreshed
from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The reader's own files or server, a download, or a key.
NEEDS_MORE = re.compile(r"~|mine|my-mcp|my_server|JOIN results|django|task=(swe|issues)|cap\.usd")
FOLLOWED_BELOW = (
    "compare.md",
    "arms.md",
    "specs.md",
    "reports.md",
    "sql.md",
    "models.md",
    "declaring-tools.md",
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(cli, page, *more):
    """Save each block that starts with a file's name, then run the page's commands that can run offline."""
    for block in blocks(page, "(?:yaml|python)"):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            write(".", {named[1]: block})
    assert offline(page)
    for words in offline(page):
        given = [word.partition("=")[0] for word in words]
        is_sweep = words[0] not in COMMANDS or words[0] == "run"
        done = cli(*words, *(word for word in more if is_sweep and word.partition("=")[0] not in given))
        assert done.code == 0, (words, done.err)


def offline(page):
    commands = [
        command for line in "".join(blocks(page, "sh")).splitlines() for command in line.split(" && ")
    ]
    ours = (command for command in commands if command.startswith("python -m runner "))
    return [shlex.split(command, comments=True)[3:] for command in ours if not NEEDS_MORE.search(command)]


@pytest.mark.parametrize(
    "page", [p.name for p in PAGES[1:] if offline(p.name) and p.name not in FOLLOWED_BELOW]
)
def test_offline_commands(cli, page):
    follow(cli, page, "tokenizer=chars4", *["limit=5"] * (page == "agents.md"))


def test_the_readme(cli):
    # In place of `make demo`, which downloads Django.
    cli.sweep("arm=grep,graph", "limit=5")
    follow(cli, "../README.md", "tokenizer=chars4", "limit=3")


@pytest.mark.parametrize("artifact", sorted(PUBLISHED.iterdir()), ids=lambda path: path.name)
@pytest.mark.slow
def test_published_artifacts_verify_and_give_the_tables_in_the_findings(artifact):
    text = FINDINGS.read_text() + RESULTS.read_text()
    assert refreshed(text, artifact) == text, "run: make findings"


def test_a_changed_figure_is_noticed_and_no_table_lacks_its_artifact():
    text = FINDINGS.read_text()
    tables = list(TABLE.finditer(text))
    assert len(tables) == len(re.findall(r"^\| *:?---", text, re.MULTILINE))
    assert all((PUBLISHED / table["artifact"]).exists() for table in tables)
    table = next(table["table"] for table in tables if table["artifact"] == "swe.json.gz")
    wrong = text.replace(table, table.replace("1.000", "0.999"))
    assert refreshed(wrong, PUBLISHED / "swe.json.gz") == text != wrong


def test_the_list_of_metrics_is_their_definitions():
    text = metric_list.METHODS.read_text()
    assert metric_list.refreshed(text) == text, "run: make metric-list"


def test_adding_an_arm(cli):
    follow(cli, "arms.md", "tokenizer=chars4")
    assert cli.column("SELECT acc_at_10 > 0.9 FROM summary") == [True] * 3
    subprocess.run([sys.executable, "-B", "-m", "pytest", "test_first_mention.py"], check=True)


@pytest.mark.long
def test_specs_reports_and_recipes(cli):
    for page in ("specs.md", "reports.md", "sql.md"):
        follow(cli, page)
    assert all(cli.sql(recipe) for page in PAGES[1:] for recipe in blocks(page.name, "sql"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = target or page.name
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_a_model_of_ones_own(cli):
    follow(cli, "models.md", "tokenizer=chars4")
    assert cli.column("SELECT est_output FROM bill") == [9]


def test_declaring_a_tool(cli):
    follow(cli, "declaring-tools.md", "tokenizer=chars4")
    assert cli.column("SELECT acc_at_1 > 0.95 AND evidence > 0.95 FROM summary") == [True] * 2

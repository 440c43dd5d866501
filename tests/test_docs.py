"""The manual's examples, run as a reader would copy them."""

import re
import shlex
import subprocess
import sys

import pytest

from runner.cli.main import COMMANDS
from scripts.findings import FINDINGS, NO_ARTIFACT, PUBLISHED, TABLE, refreshed
from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The reader's own files or server, a download, or a key.
NEEDS_MORE = re.compile(r"~|mine|my-mcp|my_server|JOIN results|django|task=(swe|issues)|cap\.usd|audit")
# These need files that their own tests make, or have more to check.
FOLLOWED_APART = ("ab-test.md", "compare.md", "contributing.md", "reports.md", "tools.md", "tutorial.md")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(cli, page, *more, only=""):
    """Save each block that starts with a file's name, then run the page's commands that can run offline."""
    for block in blocks(page, "(?:yaml|python)"):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            write(".", {named[1]: block})
    commands = [words for words in offline(page) if re.search(only, " ".join(words))]
    assert commands
    for words in commands:
        given = [word.partition("=")[0] for word in words]
        is_sweep = words[0] not in COMMANDS or words[0] in ("run", "power")
        done = cli(*words, *(word for word in more if is_sweep and word.partition("=")[0] not in given))
        assert done.code == 0, (words, done.err)


def offline(page):
    commands = [
        command for line in "".join(blocks(page, "sh")).splitlines() for command in line.split(" && ")
    ]
    ours = (command for command in commands if command.startswith("ctxbench "))
    return [shlex.split(command, comments=True)[1:] for command in ours if not NEEDS_MORE.search(command)]


@pytest.mark.parametrize(
    "page", [p.name for p in PAGES[1:] if offline(p.name) and p.name not in FOLLOWED_APART]
)
def test_offline_commands(cli, page):
    follow(cli, page, "tokenizer=chars4")


def test_the_tutorial_prints_what_it_says(cli, mirror):
    write(".", {"graph.yaml": blocks("tutorial.md", "yaml")[0]})
    printed = []
    for words in offline("tutorial.md"):
        done = cli(*words)
        assert done.code == 0, (words, done.err)
        printed += done.out.split()
    page = (ROOT / "docs/tutorial.md").read_text()
    outputs = [text for language, text in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL) if not language]
    assert len(outputs) == 4
    for line in "".join(outputs).splitlines():
        # The last columns of a row are times and memory, and they set the width of the rules.
        words = [] if line.startswith("-") else line.split()[: 6 if "  " in line else None]
        assert " ".join(words) in " ".join(printed)


def test_the_index_lists_every_page():
    index = (ROOT / "docs/index.md").read_text()
    assert {*re.findall(r"\]\(([\w-]+\.md)\)", index), "index.md"} == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("artifact", sorted(PUBLISHED.iterdir()), ids=lambda path: path.name)
@pytest.mark.slow
def test_published_artifacts_verify_and_give_the_tables_in_the_findings(artifact):
    text = FINDINGS.read_text()
    assert refreshed(text, artifact) == text, "run: make findings"


def test_a_changed_figure_is_noticed_and_no_table_lacks_its_artifact():
    text = FINDINGS.read_text()
    tables = list(TABLE.finditer(text))
    assert len(tables) + text.count(NO_ARTIFACT) == len(re.findall(r"^\| *:?---", text, re.MULTILINE))
    assert all((PUBLISHED / table["artifact"]).exists() for table in tables)
    table = next(table["table"] for table in tables if table["artifact"] == "swe.json.gz")
    wrong = text.replace(table, table.replace("1.000", "0.999"))
    assert refreshed(wrong, PUBLISHED / "swe.json.gz") == text != wrong


def test_adding_an_arm(cli):
    follow(cli, "contributing.md", "tokenizer=chars4", only="first_mention")
    assert cli.column("SELECT acc_at_10 > 0.9 FROM summary") == [True] * 3
    subprocess.run([sys.executable, "-B", "-m", "pytest", "test_first_mention.py"], check=True)


@pytest.mark.long
def test_reports_and_recipes(cli, mirror):
    follow(cli, "reports.md")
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
    follow(cli, "contributing.md", "tokenizer=chars4", only="terse")
    assert cli.column("SELECT est_output FROM bill") == [9]


def test_declaring_a_tool(cli):
    follow(cli, "tools.md", "tokenizer=chars4")
    assert cli.column("SELECT acc_at_1 > 0.95 AND evidence > 0.95 FROM summary") == [True] * 2


def test_a_compressor_a_policy_and_a_memory_of_ones_own(cli):
    follow(cli, "contributing.md", "tokenizer=chars4", only="no_passes|last_words|recent_first")

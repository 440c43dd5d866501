"""The manual's examples, run as a reader would copy them."""

import re
import shlex
import subprocess
import sys

import pytest

from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(cli, page, *more, only=""):
    """Save each block that starts with a file's name, then run the page's commands that need no download."""
    for block in blocks(page, "(?:yaml|python)"):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            write(".", {named[1]: block})
    lines = [line for line in "".join(blocks(page, "sh")).splitlines() if re.search(only, line)]
    commands = [line for line in lines if line.startswith("python -m runner") and "~" not in line]
    assert commands
    for command in commands:
        done = cli(*shlex.split(command, comments=True)[3:], *more)
        assert done.code == 0, (command, done.err)


def test_adding_an_arm(cli):
    follow(cli, "arms.md", "tokenizer=chars4")
    assert cli.column("SELECT acc_at_10 > 0.9 FROM summary") == [True] * 3
    subprocess.run([sys.executable, "-B", "-m", "pytest", "test_first_mention.py"], check=True)


def test_specs_reports_and_recipes(cli):
    for page in ("specs.md", "reports.md", "sql.md"):
        follow(cli, page)
    assert all(cli.sql(recipe) for recipe in blocks("sql.md", "sql"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_agents_and_models(cli):
    follow(cli, "agents.md", "--dry-run", "tokenizer=chars4", only="-m runner [^s]")
    follow(cli, "models.md", "tokenizer=chars4")
    assert cli.column("SELECT est_output FROM bill") == [9]


def test_declaring_a_tool(cli):
    follow(cli, "declaring-tools.md", "tokenizer=chars4")
    assert cli.column("SELECT acc_at_1 > 0.95 AND evidence > 0.95 FROM summary") == [True] * 2


@pytest.mark.parametrize(
    "artifact", sorted((ROOT / "outputs/published").iterdir()), ids=lambda path: path.name
)
def test_published_artifacts_verify(cli, artifact):
    assert cli("verify", artifact).code == 0

"""The results and class names of release 7e208f8 must keep working. Never regenerate these files."""

import pkgutil
import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("release_7e208f8")
# For each artifact: the suffix of its run's id, the sweep that made it, and the verdicts that it got.
RUNS = {
    "conversation.json.gz": (
        "aa27",
        "task=conversation task.conversations=1 history=full,window budget=600",
        ["inconclusive"],
    ),
    "agent.json.gz": ("b919", "task=explore arm=explore,graph,oracle limit=4", ["inconclusive"]),
    "unsupported.json.gz": (
        "88af",
        "task=explore task.source=calls arm=bm25,graph limit=2",
        ["not_comparable"],
    ),
}
DIGESTS = "SELECT name, items_digest, result_digest FROM cells"


@pytest.fixture(autouse=True)
def frozen():
    shutil.copytree(FROZEN, ".", dirs_exist_ok=True)


def test_the_output_folder_verifies(cli):
    assert "cells: 7, runs: 3" in cli("verify").out


@pytest.mark.parametrize("artifact", RUNS)
def test_a_stored_run_gives_the_conclusions_that_the_release_exported(cli, artifact):
    run, _, verdicts = RUNS[artifact]
    assert cli("verify", artifact).code == 0
    query = "SELECT name, verdict, reason, saving FROM verdicts"
    assert cli.sql(query, "--run", run) == cli.sql(query, "--run", artifact)
    assert cli.column("SELECT verdict FROM verdicts", "--run", run) == verdicts
    assert "</html>" in cli("report", "--run", run, "--format", "html").out
    assert cli("export", "--run", run, "--out", "again.json").code == 0
    assert cli("verify", "again.json").code == 0


def test_the_stored_oracle_is_still_the_ceiling(cli):
    assert cli.column("SELECT arm FROM arms WHERE is_oracle", "--run", "b919") == ["oracle"]


@pytest.mark.parametrize("artifact", ["conversation.json.gz", "agent.json.gz"])
@pytest.mark.quick
def test_the_same_sweep_gives_the_same_digests(cli, artifact):
    _, overrides, _ = RUNS[artifact]
    cli.sweep(*overrides.split())
    assert cli.sql(DIGESTS) == cli.sql(DIGESTS, "--run", artifact)
    assert "is unchanged" in cli("diff", artifact, "latest", "--tolerance", "0").out


@pytest.mark.parametrize("target", (FROZEN / "targets.txt").read_text().split())
def test_every_released_target_is_still_a_class(target):
    assert isinstance(pkgutil.resolve_name(target), type)

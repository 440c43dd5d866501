"""Results stored in format 1 must open in every later release. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

from support import add_arm

QUERY = "SELECT arm, items, evidence, total_tokens FROM summary"
EXPECTED = [["grep", 12, 1, 1095], ["missing", 12, None, None], ["blind", 12, 0, 636]]


@pytest.fixture(autouse=True)
def frozen():
    shutil.copytree(Path(__file__).with_name("format_1"), ".", dirs_exist_ok=True)


@pytest.mark.parametrize("source", ["./outputs", "artifact.json.gz"])
def test_it_verifies_and_gives_the_same_figures(cli, source):
    assert cli("verify", source).code == 0
    assert [list(row.values()) for row in cli.sql(QUERY, "--run", source)] == EXPECTED
    assert cli.column("SELECT verdict FROM verdicts", "--run", source) == ["not_comparable", "quality_loss"]
    assert "Is format 1 still readable?" in cli("report", "--run", source, "--format", "html").out


def test_its_spec_still_runs(cli):
    add_arm("missing", index="raise Unavailable('not installed')")
    assert cli("run", "spec.yaml").code == 0
    assert cli.column("SELECT status FROM cells") == ["ok", "unavailable", "ok"]

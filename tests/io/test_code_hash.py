"""Which edits to ctxbench change a cell's key. They are made in a copy of the checkout."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from runner.io import code_hash
from support import ROOT

# Stated here again, so that leaving a file out of the key takes two deliberate edits.
ONLY_READ_RESULTS = (
    *(
        "analysis",
        "report",
        "cli",
        "models/metering/row_prices.py",
        "models/prices.py",
        "launcher/spec_rules.py",
    ),
    *("evaluation/metrics.py", "evaluation/rules.py", "evaluation/scorecard.py", "tasks/scorecards.py"),
    *("evaluation/workload.py", "launcher/looks.py", "launcher/questions.py", "launcher/expected_usage.py"),
)


@pytest.fixture
def checkout(tmp_path):
    for folder in ("runner", "adapters", "conf", "specs"):
        shutil.copytree(
            ROOT / folder, tmp_path / "copy" / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    return tmp_path / "copy"


@contextmanager
def edited(*paths):
    originals = {path: path.read_bytes() for path in paths}
    for path, content in originals.items():
        path.write_bytes(content + (b"\n-- edited\n" if path.suffix == ".sql" else b"\n# edited\n"))
    yield
    for path, content in originals.items():
        path.write_bytes(content)


def only_reads_results(path, checkout):
    return any(path.is_relative_to(checkout / "runner" / name) for name in ONLY_READ_RESULTS)


def cell_key(checkout):
    command = [sys.executable, "-m", "runner", "arm=grep", "tokenizer=chars4", "limit=1", "--dry-run"]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    listing = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    return listing.splitlines()[-1].split()[2]


@pytest.mark.slow
@pytest.mark.long
def test_editing_any_file_that_measures_changes_the_digest(checkout, monkeypatch):
    monkeypatch.setattr(code_hash, "__file__", str(checkout / Path(code_hash.__file__).relative_to(ROOT)))
    digest = code_hash.measuring_code.__wrapped__
    before = digest()
    files = [path for path in (checkout / "runner").rglob("*") if path.suffix in (".py", ".yaml")]
    wrong = []
    for path in files:
        with edited(path):
            if (digest() == before) != only_reads_results(path, checkout):
                wrong.append(path.relative_to(checkout).as_posix())
    assert len(files) > 200
    assert wrong == []


@pytest.mark.slow
def test_a_cells_key_follows_scoring_and_the_arm_and_not_prices_gates_or_the_report(checkout):
    before = cell_key(checkout)
    readers = [path for path in (checkout / "runner").rglob("*.*") if only_reads_results(path, checkout)]
    with edited(*readers, checkout / "adapters/retrievers/lsa.py"):
        assert cell_key(checkout) == before
    for name in ("runner/evaluation/scoring/evidence.py", "adapters/retrievers/grep.py"):
        with edited(checkout / name):
            assert cell_key(checkout) != before

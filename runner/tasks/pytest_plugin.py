"""A pytest plugin that leaves out some tests, and saves the outcome of each of the others.

It is copied into a checkout and runs in the project's own Python, so it uses only the standard library.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).resolve().parent
_ROOT = _FOLDER.parent
_ignored: set[str] = set()
_outcomes: dict[str, str] = {}


def pytest_configure(config: Any) -> None:
    _ignored.update(json.loads((_FOLDER / "ignore.json").read_bytes()))
    files = [name for name in _ignored if "::" not in name]
    paths = [str(Path(str(base), name)) for name in files for base in (_ROOT, config.rootdir)]
    config.option.ignore = [*(config.option.ignore or ()), *paths]


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """The id of a test function stands for all its parameters."""
    items[:] = [item for item in items if _ignored.isdisjoint((item.nodeid, item.nodeid.split("[")[0]))]


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _outcomes[report.nodeid] = "failed"


def pytest_runtest_logreport(report: Any) -> None:
    """Called for a test's setup, call and teardown, and for each subtest. Any failure fails the test."""
    if report.failed or _outcomes.get(report.nodeid) == "failed":
        _outcomes[report.nodeid] = "failed"
    elif report.skipped or hasattr(report, "wasxfail"):
        _outcomes[report.nodeid] = "skipped"
    elif report.when == "call":
        _outcomes[report.nodeid] = "passed"


def pytest_sessionfinish(session: Any) -> None:
    # Under pytest-xdist, only the controller has every outcome.
    if hasattr(session.config, "workerinput"):
        return
    installed = []
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if "." not in name and isinstance(file, str) and _ROOT not in Path(file).resolve().parents:
            installed.append(name)
    report = {"outcomes": _outcomes, "installed": installed}
    (_FOLDER / "report.json").write_text(json.dumps(report), encoding="utf-8")

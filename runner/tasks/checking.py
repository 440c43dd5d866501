"""Runs the commands that check an agent's edits, each in a fresh checkout, and protects their files."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Protocol

from runner.contract import Document
from runner.corpora.globs import Globs
from runner.corpora.snapshot import Snapshot
from runner.corpora.tree import File
from runner.errors import seconds
from runner.execution.agent.agent_task import StopCheck
from runner.execution.agent.checkout import checked_out
from runner.execution.agent.workspace import Workspace
from runner.io.records import Record
from runner.tasks.pytest_report import (
    PLUGIN_FOLDER,
    PLUGIN_NAME,
    PYTEST_FLAGS,
    PytestReport,
    PytestRules,
    read_report,
)
from runner.tasks.swe_file import Replacement, read_words

# Like test files, these could be edited to make a test command pass without fixing anything.
_TEST_HARNESS_GLOBS = (
    "*customize.py",
    "*.pth",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
    "/pytest*",
    "/_pytest*",
    "/unittest*",
    "package.json",
    "Makefile",
    "jest.config.*",
    "vitest.config.*",
    "*.dist-info/",
    "*.egg-info/",
    f"/{PLUGIN_FOLDER}/",
    f"{PLUGIN_NAME}*",
)
# Durations are removed from the output, because they would make identical conversations differ.
_DURATION = re.compile(r" in \d+\.\d+ ?s\b")
_MAX_OUTPUT_CHARACTERS = 6000


class CheckCommand(Protocol):
    @property
    def tests(self) -> Mapping[str, str]: ...

    @property
    def command(self) -> Sequence[str]: ...

    @property
    def expect(self) -> str | None: ...


def protected_workspace(
    snapshot: Snapshot, checks: Sequence[CheckCommand], protect: Iterable[str]
) -> Workspace:
    """Returns a workspace in which the agent cannot edit the files that the checks depend on."""
    globs = Globs([*_TEST_HARNESS_GLOBS, *protect])
    test_files = {path for check in checks for path in check.tests}
    # A script that a command names is part of the check too.
    command_paths = {word.removeprefix("./").partition("::")[0] for check in checks for word in check.command}

    def is_protected(path: str) -> bool:
        if path in command_paths or any(_paths_overlap(path, test_file) for test_file in test_files):
            return True
        return Document(path, "").is_test or globs.selects(path)

    return Workspace(snapshot, is_protected)


def _paths_overlap(first: str, second: str) -> bool:
    """Whether the paths are equal, or one is inside the other."""
    return first == second or first.startswith(f"{second}/") or second.startswith(f"{first}/")


def apply_replacements(workspace: Workspace, replacements: Iterable[Replacement]) -> Snapshot:
    for replacement in replacements:
        workspace.edit(**asdict(replacement))
    return workspace.snapshot


@dataclass(frozen=True)
class CheckOutcome:
    passed: bool
    # A line with the verdict, then the end of the command's output.
    output: str
    # None if the command was stopped.
    code: int | None = None
    report: PytestReport | None = None


@dataclass(frozen=True)
class CheckRunner:
    prefix: Sequence[str]
    # None means the interpreter that runs the cell, which may be on another machine.
    python: str | None
    timeout: float

    @classmethod
    def from_settings(
        cls, prefix: Sequence[str] | str | None, python: str | None, timeout: float
    ) -> "CheckRunner":
        prefix_words = read_words(Record("task", {"prefix": prefix}), "prefix")
        default_python = "python" if prefix_words else None
        return cls(prefix_words, python or default_python, seconds("task.timeout", timeout))

    def run(
        self,
        check: CheckCommand,
        snapshot: Snapshot,
        check_stop: StopCheck,
        more_tests: Mapping[str, File | None] | None = None,
        pythonpath: Sequence[str] = (),
        pytest: PytestRules | None = None,
    ) -> CheckOutcome:
        """With `pytest`, the outcomes of single tests decide instead of the exit code."""
        files: dict[str, str | File | None] = {**(more_tests or {}), **check.tests}
        command = list(check.command)
        if pytest:
            files |= pytest.plugin_files()
            command += PYTEST_FLAGS
            pythonpath = [PLUGIN_FOLDER, *pythonpath]
        with checked_out(snapshot, files) as checkout:
            environment = {"PYTHONDONTWRITEBYTECODE": "1"}
            if pythonpath and self.prefix:
                # A container gets none of our variables, and has the checkout at a path of its own.
                command = ["env", f"PYTHONPATH={':'.join(pythonpath)}", *command]
            elif pythonpath:
                environment["PYTHONPATH"] = os.pathsep.join(str(checkout.root / path) for path in pythonpath)
            placeholders = {"{python}": self.python or sys.executable, "{root}": str(checkout.root)}
            argv = [
                re.sub("{python}|{root}", lambda match: placeholders[match[0]], word)
                for word in (*self.prefix, *command)
            ]
            result = checkout.run(argv, self.timeout, check_stop, environment)
            report = read_report(checkout.root) if pytest else None
        if result.code is None:
            verdict = f"stopped at the limit of output, or of time ({self.timeout:g} s)"
        elif pytest and (problem := pytest.problem(report)):
            verdict = f"failed: {problem}"
        elif (result.code and not pytest) or not re.search(check.expect or "", result.output, re.MULTILINE):
            verdict = f"failed, with exit code {result.code}"
        else:
            verdict = "passed"
        output_tail = _DURATION.sub("", result.output)[-_MAX_OUTPUT_CHARACTERS:]
        return CheckOutcome(verdict == "passed", f"{verdict}\n{output_tail}", result.code, report)

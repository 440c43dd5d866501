"""Runs the commands that check an agent's edits, each in a fresh checkout, and protects their files."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Protocol

from runner.contract import Document
from runner.corpora.globs import Globs
from runner.corpora.snapshot import Snapshot
from runner.errors import seconds
from runner.execution.agent.agent_task import StopCheck
from runner.execution.agent.checkout import checked_out
from runner.execution.agent.workspace import Workspace
from runner.io.records import Record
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

    def run(self, check: CheckCommand, snapshot: Snapshot, check_stop: StopCheck) -> CheckOutcome:
        with checked_out(snapshot, check.tests) as checkout:
            placeholders = {"{python}": self.python or sys.executable, "{root}": str(checkout.root)}
            argv = [
                re.sub("{python}|{root}", lambda match: placeholders[match[0]], word)
                for word in (*self.prefix, *check.command)
            ]
            result = checkout.run(argv, self.timeout, check_stop, {"PYTHONDONTWRITEBYTECODE": "1"})
        passed = result.code == 0 and re.search(check.expect or "", result.output, re.MULTILINE) is not None
        if passed:
            verdict = "passed"
        elif result.code is None:
            verdict = f"stopped at the limit of output, or of time ({self.timeout:g} s)"
        else:
            verdict = f"failed, with exit code {result.code}"
        output_tail = _DURATION.sub("", result.output)[-_MAX_OUTPUT_CHARACTERS:]
        return CheckOutcome(passed, f"{verdict}\n{output_tail}")

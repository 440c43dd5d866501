"""Commands that judge an agent's edits, each in a checkout of its own, and the files that they rest on."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Protocol

from runner.contract import Corpus, Document
from runner.corpora.globs import Globs
from runner.corpora.snapshot import Snapshot
from runner.errors import seconds
from runner.execution.agent.agent_task import StopCheck
from runner.execution.agent.checkout import checked_out
from runner.execution.agent.workspace import Workspace
from runner.io.records import Record
from runner.tasks.swe_file import Replacement, words

# Beside test files, these can change what a test command does without fixing anything.
_HARNESS = (
    *(
        "*customize.py",
        "*.pth",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        "tox.ini",
        "setup.cfg",
        "pyproject.toml",
    ),
    *("/pytest*", "/_pytest*", "/unittest*", "package.json", "Makefile", "jest.config.*", "vitest.config.*"),
)
# A run's duration would make two equal conversations differ.
_DURATION = re.compile(r" in \d+\.\d+ ?s\b")
_SHOWN_CHARACTERS = 6000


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
    globs, tests = Globs([*_HARNESS, *protect]), {name for check in checks for name in check.tests}
    # A script that a command names is part of the check too.
    named = tests | {word.removeprefix("./").partition("::")[0] for check in checks for word in check.command}

    def is_protected(path: str) -> bool:
        overlaps = any(f"{path}/".startswith(f"{name}/") or name.startswith(f"{path}/") for name in tests)
        return path in named or overlaps or Document(path, "").is_test or globs.selects(path)

    return Workspace(snapshot, is_protected)


def apply_replacements(workspace: Workspace, changes: Iterable[Replacement]) -> Snapshot:
    for change in changes:
        workspace.edit(**asdict(change))
    return workspace.snapshot


@dataclass(frozen=True)
class CheckRunner:
    prefix: Sequence[str]
    # None is the Python that runs the cell, wherever that is.
    python: str | None
    seconds: float

    @classmethod
    def of(cls, prefix: Sequence[str] | str | None, python: str | None, timeout: float) -> "CheckRunner":
        before = words(Record("task", {"prefix": prefix}), "prefix")
        return cls(before, python or ("python" if before else None), seconds("task.timeout", timeout))

    def run(self, test: CheckCommand, corpus: Corpus, check: StopCheck) -> tuple[bool, str]:
        """Whether the tests pass, and the end of what they print."""
        with checked_out(corpus, test.tests) as checkout:
            places = {"{python}": self.python or sys.executable, "{root}": str(checkout.root)}
            argv = [
                re.sub("{python}|{root}", lambda m: places[m[0]], w) for w in (*self.prefix, *test.command)
            ]
            ran = checkout.run(argv, self.seconds, check, {"PYTHONDONTWRITEBYTECODE": "1"})
        passes = ran.code == 0 and re.search(test.expect or "", ran.output, re.MULTILINE) is not None
        stopped = f"stopped at the limit of output, or of time ({self.seconds:g} s)"
        verdict = (
            "passed" if passes else stopped if ran.code is None else f"failed, with exit code {ran.code}"
        )
        return passes, f"{verdict}\n{_DURATION.sub('', ran.output)[-_SHOWN_CHARACTERS:]}"

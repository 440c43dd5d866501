"""Gets the outcome of each test from a pytest command, and judges a run by them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

# The folder of the checkout that holds the plugin, its settings and its report.
PLUGIN_FOLDER = ".ctxbench"
PLUGIN_NAME = "ctxbench_pytest"
# One broken file, or a project's own `-x`, must not hide the other tests.
PYTEST_FLAGS = ("-p", PLUGIN_NAME, "--continue-on-collection-errors", "--maxfail=0")


def is_pytest(command: Sequence[str]) -> bool:
    """False for pytest inside a shell's script, which the flags added after the command would not reach."""
    words = [*command[:1], *(word for word in command[1:] if " " not in word)]
    return any(PurePosixPath(word).name in ("pytest", "py.test") for word in words)


def function_of(test: str) -> str:
    """Returns a test's id without its parameters."""
    return test.partition("[")[0]


@dataclass(frozen=True)
class PytestReport:
    # By pytest's node id: passed, failed or skipped. A file that cannot be collected has failed.
    outcomes: dict[str, str]
    # The top-level modules that were imported from outside the checkout.
    installed: Sequence[str]

    def with_outcome(self, outcome: str) -> list[str]:
        return sorted(test for test, found in self.outcomes.items() if found == outcome)

    def has_failed(self, test: str) -> bool:
        """Whether the test failed, or could not be collected."""
        if test in self.outcomes:
            return self.outcomes[test] == "failed"
        parents = (test[:index] for index, character in enumerate(test) if character in "/:[")
        return any(self.outcomes.get(parent) == "failed" for parent in parents)


@dataclass(frozen=True)
class PytestRules:
    """What a passing run is. Every test that is not ignored guards against a fix that breaks it."""

    fail_to_pass: Sequence[str] = ()
    # Tests and files that are not run, since they are flaky or fail even with the reference fix.
    ignore: Sequence[str] = ()
    # So that a fix cannot pass by making tests skip or vanish.
    min_passed: int = 0

    def plugin_files(self) -> dict[str, str]:
        source = Path(__file__).with_name("pytest_plugin.py").read_text(encoding="utf-8")
        return {
            f"{PLUGIN_FOLDER}/{PLUGIN_NAME}.py": source,
            f"{PLUGIN_FOLDER}/ignore.json": json.dumps(list(self.ignore)),
        }

    def problem(self, report: PytestReport | None) -> str | None:
        """Returns why the run does not pass, or None if it does."""
        if report is None:
            return "pytest did not finish"
        passed = report.with_outcome("passed")
        if failed := sorted(set(report.with_outcome("failed")) - set(self.ignore)):
            return f"{len(failed):,} failed, such as {failed[0]}"
        if missing := sorted(set(self.fail_to_pass) - set(passed)):
            return f"{missing[0]} did not run"
        if len(passed) < max(1, self.min_passed):
            return f"only {len(passed):,} tests passed, of at least {max(1, self.min_passed):,}"
        return None


def read_report(root: Path) -> PytestReport | None:
    try:
        return PytestReport(**json.loads((root / PLUGIN_FOLDER / "report.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None

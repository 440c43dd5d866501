"""Runs a candidate's tests twice before its fix and twice after it, and finds what a passing run is."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runner.corpora.snapshot import Snapshot
from runner.tasks.checking import CheckOutcome, CheckRunner
from runner.tasks.mining.candidates import CandidateFix, Dropped
from runner.tasks.pytest_report import PytestReport, PytestRules, function_of, is_pytest
from runner.tasks.swe_file import Bug

FLAKY = "is flaky: its tests did not do the same twice"
_PASSES_BEFORE = "has no test that fails before the fix"
_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


@dataclass(frozen=True)
class TrialResult:
    expect: str | None
    # The rest is only for pytest.
    fail_to_pass: Sequence[str] = ()
    failing_after: Sequence[str] = ()
    # How many cases of each test function pass after the fix.
    passed_counts: Mapping[str, int] = field(default_factory=dict)
    # The test functions that did not do the same twice.
    flaky: Sequence[str] = ()

    def apply_to(self, bug: Bug, flaky: Collection[str]) -> Bug | None:
        """Returns the task without these flaky functions, or None if only they show the bug."""
        if not self.fail_to_pass:
            return replace(bug, expect=self.expect)
        fail_to_pass = [test for test in self.fail_to_pass if function_of(test) not in flaky]
        ignore = sorted({*self.failing_after, *(name for name in flaky if name in self.passed_counts)})
        min_passed = sum(count for name, count in self.passed_counts.items() if name not in flaky)
        rules = PytestRules(fail_to_pass, ignore, min_passed)
        return replace(bug, expect=self.expect, pytest=rules) if fail_to_pass else None


def never_stop() -> None:
    """Ctrl-C interrupts the main thread, which runs the tests."""


class FixTrial:
    def __init__(self, candidate: CandidateFix, runner: CheckRunner, expect: str | None) -> None:
        self._prepared = candidate.prepared
        self._packages = candidate.packages
        self._runner = runner
        self._expect = expect
        self._broken = self._prepared.broken
        self._fixed = self._prepared.fixed()

    def run(self) -> TrialResult:
        """Raises `Dropped` unless the tests go from failing to passing."""
        return self._try_pytest() if is_pytest(self._prepared.bug.command) else self._try_command()

    def _run(self, snapshot: Snapshot, **settings: Any) -> CheckOutcome:
        prepared = replace(self._prepared, bug=replace(self._prepared.bug, **settings))
        outcome = prepared.run_once(self._runner, snapshot, never_stop)
        if outcome.code is None:
            raise Dropped("has tests that reach the limit of time or output")
        return outcome

    def _try_command(self) -> TrialResult:
        if self._run(self._broken).passed:
            raise Dropped(_PASSES_BEFORE)
        after = self._run(self._fixed, expect=self._expect)
        if not after.passed:
            raise Dropped("has tests that still fail after the fix")
        expect = self._expect or _last_line_pattern(after.output.partition("\n")[2])
        if self._run(self._broken).passed or not self._run(self._fixed, expect=expect).passed:
            raise Dropped(FLAKY)
        return TrialResult(expect)

    def _try_pytest(self) -> TrialResult:
        before = self._run(self._broken, pytest=PytestRules(ignore=self._unchanged_test_files())).report
        if before and set(before.installed) & set(self._packages):
            raise Dropped("has tests that import an installed copy, not the checkout")
        if before and not before.with_outcome("failed"):
            raise Dropped(_PASSES_BEFORE)
        first = self._run(self._fixed, pytest=PytestRules())
        after = first.report
        if (
            not after
            or not after.with_outcome("passed")
            or not re.search(self._expect or "", first.output, re.M)
        ):
            raise Dropped("has tests that do not run here")
        # Without a report, the bug kept pytest from starting.
        fail_to_pass = [
            test for test in after.with_outcome("passed") if not before or before.has_failed(test)
        ]
        if not fail_to_pass:
            raise Dropped("has no failing test that the fix makes pass here")

        # The second time, the tests run as they will for an agent.
        rules = PytestRules(ignore=after.with_outcome("failed"))
        before_again = self._run(self._broken, pytest=rules).report
        after_again = self._run(self._fixed, pytest=rules).report
        if not after_again:
            raise Dropped(FLAKY)
        counts, counts_again = _passed_counts(after), _passed_counts(after_again)
        flaky = {name for name in counts if counts[name] != counts_again[name]}
        flaky |= {function_of(test) for test in after_again.with_outcome("failed")}
        flaky |= {
            function_of(test) for test in fail_to_pass if before_again and not before_again.has_failed(test)
        }
        failing = sorted({*rules.ignore, *after_again.with_outcome("failed")})
        return TrialResult(self._expect, fail_to_pass, failing, dict(counts), sorted(flaky))

    def _unchanged_test_files(self) -> list[str]:
        """The first run drops most commits, so it is kept short by leaving these out."""
        changed = [path for path, file in self._prepared.later_tests.items() if file]
        if not any(map(_PYTEST_FILE.search, changed)):
            return []
        paths = (document.id for document in self._broken.corpus)
        return [path for path in paths if _PYTEST_FILE.search(path) and path not in changed]


def _passed_counts(report: PytestReport) -> Counter[str]:
    return Counter(map(function_of, report.with_outcome("passed")))


def _last_line_pattern(output: str) -> str | None:
    """Matches the last line whatever its numbers, so that exiting early with code 0 does not pass."""
    line = output.strip().rpartition("\n")[2].strip()
    return r"[\d.]+".join(map(re.escape, re.split(r"\d[\d.]*", line[:200]))) or None

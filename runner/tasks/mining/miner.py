"""Runs each candidate's tests before and after its fix, and keeps those that go from failing to passing."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from runner.corpora.repository import Repository
from runner.corpora.snapshot import Snapshot
from runner.errors import CellFailed, InputError, one_line
from runner.io.digests import value_digest
from runner.io.downloads.cache import disk_cached
from runner.io.folders import cache_folder
from runner.tasks.checking import CheckOutcome, CheckRunner
from runner.tasks.mining.candidates import (
    CandidateFix,
    Dropped,
    LogEntry,
    build_candidate,
    python_path,
    read_history,
)
from runner.tasks.pytest_report import PytestRules, is_pytest
from runner.tasks.swe_file import Bug
from runner.tasks.swe_setup import PreparedBug

_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_PASSES_BEFORE = "has no test that fails before the fix"
_FAILS_AFTER = "has no failing test that the fix makes pass here"


@dataclass
class MiningResult:
    commit_count: int
    # Newest first.
    bugs: list[Bug] = field(default_factory=list)
    # The reason that each of the other commits was dropped, by its hash.
    dropped: dict[str, str] = field(default_factory=dict)
    # The commits whose tests an earlier run had already tried.
    reused_count: int = 0

    @property
    def read_count(self) -> int:
        return len(self.bugs) + len(self.dropped)

    @property
    def reasons(self) -> list[tuple[str, int]]:
        return Counter(self.dropped.values()).most_common()


@dataclass(frozen=True)
class HistoryMiner:
    head: Snapshot
    command: Sequence[str]
    runner: CheckRunner
    max_lines: int
    # What a passing run prints. By default, a command other than pytest must repeat its last line.
    expect: str | None = None

    def forget_progress(self) -> None:
        shutil.rmtree(cache_folder() / self._progress_folder, ignore_errors=True)

    @property
    def _progress_folder(self) -> str:
        return f"mining/{value_digest([self.command, asdict(self.runner), self.expect])}"

    def mine(self, max_tasks: int | None, on_progress: Callable[[MiningResult], None]) -> MiningResult:
        repository = self.head.history
        assert isinstance(repository, Repository)
        self._check_command()
        history = read_history(repository)
        result = MiningResult(len(history))
        digests = set()
        for entry in history:
            if len(result.bugs) == max_tasks:
                break
            on_progress(result)
            try:
                candidate = build_candidate(entry, repository, self.command, self.max_lines)
                if candidate.digest in digests:
                    raise Dropped("is the same fix as another task")
                result.bugs.append(self._checked_bug(candidate, result))
                digests.add(candidate.digest)
            except Dropped as reason:
                result.dropped[entry.id] = str(reason)
        result.bugs = _with_clusters(result.bugs, history)
        return result

    def _check_command(self) -> None:
        """A command that does not work at the head would drop every commit, slowly."""
        rules = PytestRules() if is_pytest(self.command) else None
        bug = Bug("head", "", (), (), {}, self.command, self.expect, (), "")
        try:
            outcome = self.runner.run(bug, self.head, _never_stop, {}, python_path(self.head), rules)
        except CellFailed as error:
            raise InputError(f"--test: {error}") from error
        if not (outcome.report.with_outcome("passed") if outcome.report else outcome.passed):
            verdict, _, output = outcome.output.partition("\n")
            raise InputError(
                "--test must work in a fresh checkout of the newest commit, which has only tracked files,"
                f" but it {verdict}: {one_line(output)[-400:]}"
            )

    def _checked_bug(self, candidate: CandidateFix, result: MiningResult) -> Bug:
        bug = candidate.prepared.bug

        def check() -> dict[str, Any]:
            result.reused_count -= 1
            try:
                checked = self._check_twice(candidate)
            except Dropped as reason:
                return {"dropped": str(reason)}
            except CellFailed:
                return {"dropped": "has no such test command, or cannot be checked out"}
            return {"expect": checked.expect, "pytest": checked.pytest and asdict(checked.pytest)}

        result.reused_count += 1
        key = [bug.tests_from, [asdict(edit) for edit in bug.fix], bug.pythonpath]
        saved = disk_cached(self._progress_folder, key, check)
        if "dropped" in saved:
            raise Dropped(saved["dropped"])
        return replace(bug, expect=saved["expect"], pytest=saved["pytest"] and PytestRules(**saved["pytest"]))

    def _check_twice(self, candidate: CandidateFix) -> Bug:
        """The first pair of runs finds what a passing run is. The second runs the task as an agent's will."""
        prepared = candidate.prepared
        if is_pytest(self.command):
            bug = replace(prepared.bug, expect=self.expect, pytest=self._find_pytest_rules(candidate))
        else:
            bug = replace(prepared.bug, expect=self._find_expected_output(prepared))
        if replace(prepared, bug=bug).problem(self.runner, _never_stop):
            raise Dropped("is flaky: the second check disagreed with the first")
        return bug

    def _run(self, prepared: PreparedBug, snapshot: Snapshot, **settings: Any) -> CheckOutcome:
        prepared = replace(prepared, bug=replace(prepared.bug, **settings))
        outcome = prepared.run(self.runner, snapshot, _never_stop)
        if outcome.code is None:
            raise Dropped("has tests that reach the limit of time or output")
        return outcome

    def _find_expected_output(self, prepared: PreparedBug) -> str | None:
        if self._run(prepared, prepared.broken).passed:
            raise Dropped(_PASSES_BEFORE)
        after = self._run(prepared, prepared.fixed(), expect=self.expect)
        if not after.passed:
            raise Dropped("has tests that still fail after the fix")
        return self.expect or _last_line_pattern(after.output.partition("\n")[2])

    def _find_pytest_rules(self, candidate: CandidateFix) -> PytestRules:
        prepared = candidate.prepared
        # Most commits are dropped by the first run, so it has only the test files that they change.
        changed = [path for path, file in prepared.later_tests.items() if file and _PYTEST_FILE.search(path)]
        test_files = [document.id for document in prepared.broken.corpus if _PYTEST_FILE.search(document.id)]
        others = [path for path in test_files if changed and path not in changed]
        before = self._run(prepared, prepared.broken, pytest=PytestRules(ignore=others)).report
        if before and set(before.installed) & set(candidate.packages):
            raise Dropped("has tests that import an installed copy, not the checkout")
        if before and not before.with_outcome("failed"):
            raise Dropped(_PASSES_BEFORE)
        after = self._run(prepared, prepared.fixed(), pytest=PytestRules()).report
        if after is None or not after.with_outcome("passed"):
            raise Dropped("has tests that do not run here")
        passed = after.with_outcome("passed")
        # Without a report, the bug kept pytest from starting.
        fail_to_pass = [test for test in passed if before is None or before.has_failed(test)]
        if not fail_to_pass:
            raise Dropped(_FAILS_AFTER)
        return PytestRules(fail_to_pass, after.with_outcome("failed"), len(passed))


def _never_stop() -> None:
    """Ctrl-C interrupts the main thread, which runs the tests."""


def _last_line_pattern(output: str) -> str | None:
    """Matches the last line whatever its numbers, so that exiting early with code 0 does not pass."""
    line = output.strip().rpartition("\n")[2].strip()
    return r"[\d.]+".join(map(re.escape, re.split(r"\d[\d.]*", line[:200]))) or None


def _with_clusters(bugs: Sequence[Bug], history: Sequence[LogEntry]) -> list[Bug]:
    """Tasks are not independent if they share their text, an issue that they close, or a failing test."""
    closed_issues = {entry.id: entry.closed_issues for entry in history}
    groups: list[tuple[set[tuple[str, str]], list[str]]] = []
    for bug in bugs:
        marks = {("text", bug.issue), *(("issue", number) for number in closed_issues[bug.tests_from or ""])}
        marks |= {
            ("test", test.partition("[")[0]) for test in (bug.pytest.fail_to_pass if bug.pytest else ())
        }
        ids = [bug.id]
        for group in [group for group in groups if group[0] & marks]:
            groups.remove(group)
            marks |= group[0]
            ids += group[1]
        groups.append((marks, ids))
    cluster_of = {name: ids[0] for _, ids in groups for name in ids}
    return [replace(bug, cluster=cluster_of[bug.id]) for bug in bugs]

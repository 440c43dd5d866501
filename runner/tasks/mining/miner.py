"""Goes through a history, and keeps the commits that make reliable tasks. It saves its progress."""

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
from runner.tasks.checking import CheckRunner
from runner.tasks.mining.candidates import (
    CandidateFix,
    Dropped,
    LogEntry,
    build_candidate,
    python_path,
    read_history,
)
from runner.tasks.mining.trials import FLAKY, FixTrial, TrialResult, never_stop
from runner.tasks.pytest_report import PytestRules, function_of, is_pytest
from runner.tasks.swe_file import Bug


@dataclass
class MiningResult:
    commit_count: int
    # Newest first.
    bugs: list[Bug] = field(default_factory=list)
    # The reason that each of the other commits was dropped, by its hash.
    dropped: dict[str, str] = field(default_factory=dict)
    # The commits whose tests an earlier run had already tried.
    reused_count: int = 0
    flaky_tests: list[str] = field(default_factory=list)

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
        trials: list[tuple[Bug, TrialResult]] = []
        for entry in history:
            if len(result.bugs) == max_tasks:
                break
            on_progress(result)
            try:
                candidate = build_candidate(entry, repository, self.command, self.max_lines)
                if candidate.digest in digests:
                    raise Dropped("is the same fix as another task")
                trials.append((candidate.prepared.bug, self._trial_result(candidate, result)))
                _keep_reliable(trials, result)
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
            outcome = self.runner.run(bug, self.head, never_stop, {}, python_path(self.head), rules)
        except CellFailed as error:
            raise InputError(f"--test: {error}") from error
        if not (outcome.report.with_outcome("passed") if outcome.report else outcome.passed):
            verdict, _, output = outcome.output.partition("\n")
            raise InputError(
                "--test must work in a fresh checkout of the newest commit, which has only tracked files,"
                f" but it {verdict}: {one_line(output)[-400:]}"
            )

    def _trial_result(self, candidate: CandidateFix, result: MiningResult) -> TrialResult:
        bug = candidate.prepared.bug
        is_reused = True

        def run_trial() -> dict[str, Any]:
            nonlocal is_reused
            is_reused = False
            try:
                return asdict(FixTrial(candidate, self.runner, self.expect).run())
            except Dropped as reason:
                return {"dropped": str(reason)}
            except CellFailed:
                return {"dropped": "has no such test command, or cannot be checked out"}

        key = [bug.tests_from, [asdict(edit) for edit in bug.fix], bug.pythonpath]
        saved = disk_cached(self._progress_folder, key, run_trial)
        result.reused_count += is_reused
        if "dropped" in saved:
            raise Dropped(saved["dropped"])
        return TrialResult(**saved)


def _keep_reliable(trials: Sequence[tuple[Bug, TrialResult]], result: MiningResult) -> None:
    """Two runs often miss a flaky test, so one that was flaky at any commit is left out of every task."""
    result.flaky_tests = sorted({name for _, trial in trials for name in trial.flaky})
    result.bugs = []
    for bug, trial in trials:
        if reliable := trial.apply_to(bug, set(result.flaky_tests)):
            result.bugs.append(reliable)
        else:
            result.dropped[bug.tests_from or bug.id] = FLAKY


def _with_clusters(bugs: Sequence[Bug], history: Sequence[LogEntry]) -> list[Bug]:
    """Tasks are not independent if they share their text, an issue that they close, or failing tests."""
    closed_issues = {entry.id: set(entry.closed_issues) for entry in history}
    tests = {bug.id: set(map(function_of, bug.pytest.fail_to_pass if bug.pytest else ())) for bug in bugs}

    def are_related(first: Bug, second: Bug) -> bool:
        shared_issues = closed_issues[first.tests_from or ""] & closed_issues[second.tests_from or ""]
        shared_tests = tests[first.id] & tests[second.id]
        # A bug that fails a whole file of tests must not join every task that has one of them.
        has_same_tests = 2 * len(shared_tests) >= len(tests[first.id] | tests[second.id]) > 0
        return first.issue == second.issue or bool(shared_issues) or has_same_tests

    groups: list[list[Bug]] = []
    for bug in bugs:
        joined = [bug]
        others = []
        for group in groups:
            if any(are_related(bug, member) for member in group):
                joined += group
            else:
                others.append(group)
        groups = [*others, joined]
    cluster_of = {bug.id: group[0].id for group in groups for bug in group}
    return [replace(bug, cluster=cluster_of[bug.id]) for bug in bugs]

"""Prepares a bug-fix task: the snapshot that an agent starts from, its hidden tests, and their check."""

from dataclasses import dataclass, field

from runner.corpora.repository import Repository
from runner.corpora.snapshot import Snapshot
from runner.corpora.tree import File
from runner.errors import InputError, one_line
from runner.execution.agent.agent_task import StopCheck
from runner.execution.agent.workspace import Workspace
from runner.tasks.checking import CheckOutcome, CheckRunner, apply_replacements, protected_workspace
from runner.tasks.pytest_report import PytestRules
from runner.tasks.swe_file import Bug, Replacement

_RETRIES = 2


@dataclass(frozen=True)
class PreparedBug:
    bug: Bug
    # What the agent starts from.
    broken: Snapshot
    # The test files that the commit `tests_from` changed. None is a file that it deleted.
    later_tests: dict[str, File | None] = field(default_factory=dict)

    def workspace(self) -> Workspace:
        return protected_workspace(self.broken, [self.bug], self.bug.protect)

    def fixed(self) -> Snapshot:
        return apply_replacements(self.workspace(), self.bug.fix)

    def run(self, runner: CheckRunner, snapshot: Snapshot, check_stop: StopCheck) -> CheckOutcome:
        """Tries again if only older tests fail, so that a rare flaky failure does not fail a real fix."""
        outcome = self.run_once(runner, snapshot, check_stop)
        fail_to_pass = self.bug.pytest.fail_to_pass if self.bug.pytest else ()
        for _ in range(_RETRIES if fail_to_pass else 0):
            passed = outcome.report.with_outcome("passed") if outcome.report else ()
            if outcome.passed or not set(fail_to_pass) <= set(passed):
                break
            outcome = self.run_once(runner, snapshot, check_stop)
        return outcome

    def run_once(self, runner: CheckRunner, snapshot: Snapshot, check_stop: StopCheck) -> CheckOutcome:
        bug = self.bug
        return runner.run(bug, snapshot, check_stop, self.later_tests, bug.pythonpath, bug.pytest)

    def run_for_agent(self, runner: CheckRunner, snapshot: Snapshot, check_stop: StopCheck) -> CheckOutcome:
        """Leaves out the tests of a later commit, whose source a failure would print."""
        bug = self.bug
        if not bug.tests_from:
            return self.run(runner, snapshot, check_stop)
        rules = PytestRules(ignore=bug.pytest.ignore) if bug.pytest else None
        return runner.run(bug, snapshot, check_stop, {}, bug.pythonpath, rules)

    def problem(self, runner: CheckRunner, check_stop: StopCheck) -> str | None:
        """Returns what is wrong, unless the tests fail before the reference fix and pass after it."""
        before = self.run(runner, self.broken, check_stop)
        if before.passed:
            return "passes its tests without a fix; make them fail on the bug"
        if before.report and self.bug.pytest:
            for test in self.bug.pytest.fail_to_pass:
                if not before.report.has_failed(test):
                    return f"lists {test} in fail_to_pass, but it does not fail without a fix"
        after = self.run(runner, self.fixed(), check_stop)
        if after.passed:
            return None
        verdict, _, output = after.output.partition("\n")
        return f"fails even with its reference fix ({verdict}): {one_line(output)[-400:]}"


def snapshot_at_commit(loaded: Snapshot, commit: str) -> Snapshot:
    history = loaded.history
    if not isinstance(history, Repository):
        raise InputError("it needs a repository's history; add corpus=git corpus.url=CLONE")
    revision = history.revision_before_fix("", commit)
    if revision is None:
        raise InputError(f"the corpus has no commit {commit}; give a full clone of the task's repository")
    return history.snapshot_at(revision)


def prepare_bug(bug: Bug, start: Snapshot, later: Snapshot | None = None) -> PreparedBug:
    """`later` is the snapshot at `tests_from`. Raises `ToolError` if the bug, tests or fix do not apply."""
    workspace = _unprotected_workspace(start)
    apply_replacements(workspace, bug.bug)
    # The tree may have a copy of a hidden test that the corpus leaves out.
    outside_corpus = [path for path in bug.tests if path not in workspace.corpus]
    if copies := [path for path in outside_corpus if workspace.text(path) == bug.tests[path]]:
        workspace.put(dict.fromkeys(copies))
    broken = workspace.snapshot
    prepared = PreparedBug(bug, broken)
    if later:
        is_protected = prepared.workspace().is_protected
        tests = {path: file for path, file in changed_files(start, later).items() if is_protected(path)}
        prepared = PreparedBug(bug, broken, tests)
    # Dry runs: the test files must be possible to create, and the fix must apply.
    new_test_files = [Replacement(path, "", "") for path in bug.tests if workspace.text(path) is None]
    apply_replacements(workspace, new_test_files)
    prepared.fixed()
    return prepared


def changed_files(before: Snapshot, after: Snapshot) -> dict[str, File | None]:
    """Returns the files that differ between two commits' trees. None is a deleted file."""
    assert before.tree and after.tree
    old, new = before.tree.files, after.tree.files
    return {path: new.get(path) for path in sorted({*old, *new}) if old.get(path) != new.get(path)}


def _unprotected_workspace(snapshot: Snapshot) -> Workspace:
    return Workspace(snapshot, lambda path: False)

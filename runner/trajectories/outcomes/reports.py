"""Reads the outcomes of runs from SWE-bench's reports, or from a table.

- The harness's report of a whole run has lists such as `resolved_ids`. Its `error_ids` could not be graded,
  most often because the patch did not apply, and it counts them as unresolved. `incomplete_ids` were not run.
- Its report of one task is `{ID: {"resolved": ...}}`.
- A leaderboard entry's `results.json` lists only the tasks that were `resolved`, so all others failed.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.io.records import json_values
from runner.trajectories.outcomes.columns import NamedColumns, RunTable
from runner.trajectories.outcomes.values import cell_text, read_outcome

_WITHOUT_A_PATCH = ("empty_patch_ids", "no_generation")
_UNRESOLVED = ("unresolved_ids", "error_ids", "no_logs")


@dataclass(frozen=True)
class TaskOutcome:
    success: float
    error: str | None = None
    has_no_answer: bool = False


@dataclass(frozen=True)
class OutcomeFile:
    path: Path
    # A table may have several for one task, one for each repeat.
    by_task: Mapping[str, Sequence[TaskOutcome]]
    # True if a task that it does not name has failed.
    lists_only_successes: bool = False

    def outcomes_of(self, task: str) -> Sequence[TaskOutcome]:
        return self.by_task.get(task) or [TaskOutcome(0.0)] * self.lists_only_successes


def read_outcome_file(path: Path, named: NamedColumns) -> OutcomeFile:
    report = read_report(path) if path.suffix.lower() == ".json" else None
    return report or read_outcome_table(RunTable(path, named.item), named)


def read_outcome_table(table: RunTable, named: NamedColumns) -> OutcomeFile:
    item = table.require("--item", named.item)
    column = table.require("--success", named.success)
    by_task = defaultdict(list)
    for row in table.rows:
        success, error = read_outcome(row, column)
        if not cell_text(row, item):
            raise row.error(f"{item} is blank; fill it in, or remove the row")
        if success is not None:
            by_task[cell_text(row, item)].append(TaskOutcome(success, error))
    return OutcomeFile(table.path, dict(by_task))


def read_report(path: Path) -> OutcomeFile | None:
    """Returns None for a JSON file that is not one of SWE-bench's reports."""
    _, report = next(json_values(path), (0, None))
    if not isinstance(report, dict) or not report:
        return None
    if all(isinstance(entry, dict) and isinstance(entry.get("resolved"), bool) for entry in report.values()):
        outcomes = {
            task: [TaskOutcome(float(entry["resolved"]), has_no_answer=entry.get("patch_exists") is False)]
            for task, entry in report.items()
        }
        return OutcomeFile(path, outcomes)
    resolved = next(
        (name for name in ("resolved_ids", "resolved") if isinstance(report.get(name), list)), None
    )
    if resolved is None:
        return None
    outcomes = {}
    for names, outcome in (
        (_UNRESOLVED, TaskOutcome(0.0)),
        (_WITHOUT_A_PATCH, TaskOutcome(0.0, has_no_answer=True)),
        ((resolved,), TaskOutcome(1.0)),
    ):
        outcomes |= {task: [outcome] for name in names for task in _task_ids(path, report, name)}
    return OutcomeFile(path, outcomes, lists_only_successes="unresolved_ids" not in report)


def _task_ids(path: Path, report: Mapping[str, Any], name: str) -> list[str]:
    tasks = report.get(name) or []
    if not isinstance(tasks, list) or not all(isinstance(task, str) for task in tasks):
        raise InputError(f"{path}: {name} must be a list of task ids")
    return tasks

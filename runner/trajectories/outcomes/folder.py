"""Reads one arm from a path: a Harbor job, logs with their outcomes, or a table."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

from runner.errors import InputError
from runner.io.text import storable
from runner.trajectories.log_reading import log_name, read_log
from runner.trajectories.log_set import LogPath, find_files, map_files
from runner.trajectories.outcomes.columns import NamedColumns, RunTable
from runner.trajectories.outcomes.harbor import RESULT_FILE, HarborTrial, find_trials
from runner.trajectories.outcomes.logged_runs import (
    LoggedRun,
    LogSettings,
    TaskLogs,
    read_task_logs,
    shared_folders,
)
from runner.trajectories.outcomes.reports import (
    OutcomeFile,
    TaskOutcome,
    read_outcome_file,
    read_outcome_table,
    read_report,
)
from runner.trajectories.outcomes.runs import AgentRun, ArmRuns
from runner.trajectories.outcomes.table import RowChoice, read_arm_table
from runner.trajectories.parallel import OnProgress
from runner.trajectories.readers.registry import all_readers

log = logging.getLogger(__name__)

_MAX_WARNINGS = 10


@dataclass(frozen=True)
class ArmPath:
    name: str
    path: Path
    # Set if the outcomes are not in the folder.
    outcomes: Path | None = None


class ArmReader:
    def __init__(
        self,
        named: NamedColumns,
        choice: RowChoice,
        settings: LogSettings,
        on_progress: OnProgress | None = None,
    ) -> None:
        self._named = named
        self._choice = choice
        self._settings = settings
        self._on_progress = on_progress

    def read(self, arm: ArmPath) -> ArmRuns:
        if arm.path.is_dir() or arm.path.name == RESULT_FILE:
            folder = arm.path if arm.path.is_dir() else arm.path.parent
            if trials := find_trials(folder):
                if arm.outcomes:
                    raise InputError(f"{arm.path}: a Harbor job has its own outcomes; leave out --outcomes")
                return self._read_job(replace(arm, path=folder), trials)
        if arm.path.is_dir() or arm.outcomes:
            return self._read_logs(arm)
        if arm.path.suffix.lower() == ".json" and read_report(arm.path):
            raise InputError(f"{arm.path}: this report has no costs; name the folder of trajectories")
        if arm.path.suffix.lower() in (".json", ".jsonl", ".traj") and self._read_links(arm.path):
            raise InputError(f"{arm.path}: this log has no outcome; name its folder, or add --outcomes FILE")
        return read_arm_table(arm.path, arm.name, self._named, self._choice)

    def _read_job(self, arm: ArmPath, trials: Sequence[HarborTrial]) -> ArmRuns:
        agents = sorted({trial.agent for trial in trials if trial.agent})
        if len(agents) > 1:
            raise InputError(
                f"{arm.path}: its trials are of {agents[0]} and of {agents[1]}, which are not repeats of one"
                " arm; put each one's trials in a folder of their own"
            )
        logged, notes = self._read_tasks([trial.logs(arm.path) for trial in trials])
        runs = [
            trial.run(next(iter(found), None), self._named.success, self._settings.audit.prices)
            for trial, found in zip(trials, logged, strict=True)
        ]
        return ArmRuns(arm.name, runs, "a Harbor job", notes)

    def _read_logs(self, arm: ArmPath) -> ArmRuns:
        files, _ = find_files([(str(arm.path), arm.path)], self._settings.audit.reader_files)
        if arm.outcomes:
            reports = [read_outcome_file(arm.outcomes, self._named)]
        else:
            reports = list(self._find_outcomes(arm.path, files))
        report_paths = {os.path.realpath(report.path) for report in reports}
        files = [file for file in files if os.path.realpath(file.path) not in report_paths]
        tasks = {task for report in reports for task in report.by_task}
        logged, notes = self._read_tasks(self._assign_to_tasks(files, tasks, arm.path))
        all_logged = [run for runs in logged for run in runs]
        if not all_logged and len(reports) == 1 and not arm.outcomes and reports[0].path.suffix != ".json":
            return read_arm_table(reports[0].path, arm.name, self._named, self._choice)
        if not all_logged:
            raise InputError(f"{arm.path}: no agent's log with usage, and no Harbor trial, was found")
        if not reports:
            raise InputError(
                f"{arm.path}: nothing says which tasks were solved; put SWE-bench's report, or a CSV with"
                " instance_id and resolved, in the folder, or add --outcomes FILE for each arm"
            )
        for run in all_logged:
            run.check_priced()
        if tasks and not tasks & {logged.run.task for logged in all_logged}:
            raise InputError(
                f"{arm.path}: no log is named after a task in {reports[0].path}, such as {min(tasks)!r};"
                " give each log, or its folder, its task's name"
            )
        runs = [
            *(_with_outcome(run, reports) for run in all_logged),
            *_runs_without_logs(all_logged, reports),
        ]
        return ArmRuns(arm.name, runs, "logs, with their outcomes", notes)

    def _find_outcomes(self, root: Path, files: Sequence[LogPath]) -> Iterator[OutcomeFile]:
        for file in files:
            if file.path.suffix.lower() == ".json" and ".traj" not in file.path.name:
                # Reading it as a log will warn of a file that is not JSON.
                with suppress(InputError):
                    if report := read_report(file.path):
                        yield report
        for path in sorted(path for path in root.rglob("*") if path.suffix.lower() in (".csv", ".tsv")):
            try:
                table = RunTable(path, self._named.item)
            except InputError as error:
                log.warning("not read for outcomes: %s", error)
                continue
            if self._named.success or table.find("--success", None):
                yield read_outcome_table(table, self._named)

    def _assign_to_tasks(self, files: Sequence[LogPath], tasks: set[str], root: Path) -> list[TaskLogs]:
        """A log is of the task that it or its folder is named after, or else of its parent's task."""
        names = {file.path: _names_of(file.path, root) for file in files}
        by_path = {
            path: next((name for name in found if name in tasks), None) for path, found in names.items()
        }
        # A task that no report names is taken from the same part of its path as the others are.
        places = Counter(names[path].index(task) for path, task in by_path.items() if task)
        place = max(places, key=places.__getitem__, default=0)
        links = {path: self._read_links(path) for path, task in by_path.items() if task is None}
        if any(parent for found in links.values() for _, parent in found):
            links |= {path: self._read_links(path) for path in by_path.keys() - links.keys()}
        parents = _parent_files(links)

        by_task = defaultdict(list)
        for file in files:
            path = file.path
            for _ in parents:
                if by_path[path] or path not in parents:
                    break
                path = parents[path]
            if by_path[path] or links[path]:
                by_task[by_path[path] or names[path][: place + 1][-1]].append(file)
        return [TaskLogs(task, task_files) for task, task_files in sorted(by_task.items())]

    def _read_links(self, path: Path) -> list[tuple[str | None, str | None]]:
        """Returns the session and the parent of each trajectory in a file."""
        content = read_log(path, None, all_readers(self._settings.audit.reader_files), needs_text=False)
        if content.problems and not content.trajectories and path.stat().st_size:
            log.warning("%s", content.problems[0])
        return [
            (trajectory.session, trajectory.parent)
            for trajectory in content.trajectories
            if any(request.usage or request.logged_usd for request in trajectory.requests())
        ]

    def _read_tasks(self, tasks: Sequence[TaskLogs]) -> tuple[list[list[LoggedRun]], list[str]]:
        files = [file for task in tasks for file in task.files]
        results = list(map_files(partial(read_task_logs, self._settings), tasks, files, self._on_progress))
        problems = [problem for _, found in results for problem in found]
        for problem in problems[:_MAX_WARNINGS]:
            log.warning("%s", problem)
        notes = [f"damaged lines or files were skipped: {len(problems):,}"] if problems else []
        if count := sum(run.requests_without_usage for runs, _ in results for run in runs):
            notes.append(f"requests without usage, whose cost is missing: {count:,}")
        return [runs for runs, _ in results], notes


def _names_of(path: Path, root: Path) -> list[str]:
    """The log's own name, and then its folders', from the inside out."""
    folders = path.relative_to(root).parent.parts if path != root else ()
    return [log_name(path), *map(storable, reversed(folders))]


def _parent_files(links: Mapping[Path, Sequence[tuple[str | None, str | None]]]) -> dict[Path, Path]:
    files = {session: path for path, found in links.items() for session, _ in found if session}
    return {
        path: files[parent]
        for path, found in links.items()
        for _, parent in found
        if parent in files and files[parent] != path
    }


def _with_outcome(logged: LoggedRun, reports: Sequence[OutcomeFile]) -> AgentRun:
    """Repeats in folders of their own have their own reports, so the nearest report counts."""
    run = logged.run
    by_nearness: dict[int, list[tuple[Path, Sequence[TaskOutcome]]]] = defaultdict(list)
    for report in reports:
        if outcomes := report.outcomes_of(run.task):
            by_nearness[shared_folders(report.path, logged.main_log)].append((report.path, outcomes))
    if not by_nearness:
        return run
    (path, outcomes), *others = by_nearness[max(by_nearness)]
    success = fmean(outcome.success for outcome in outcomes)
    for other_path, other_outcomes in others:
        if fmean(outcome.success for outcome in other_outcomes) != success:
            raise InputError(
                f"{path} and {other_path} disagree on {run.task}; choose one with --outcomes, or put each"
                " repeat's logs and report in a folder of their own"
            )
    has_no_answer = any(
        outcome.has_no_answer for _, found in ((path, outcomes), *others) for outcome in found
    )
    return replace(
        run, success=success, error=outcomes[0].error, has_no_answer=run.has_no_answer or has_no_answer
    )


def _runs_without_logs(logged: Sequence[LoggedRun], reports: Sequence[OutcomeFile]) -> Iterator[AgentRun]:
    """A run that crashed may have an outcome and no log, even if another repeat of its task has one."""
    tasks_under: dict[Path, set[str]] = defaultdict(set)
    for found in logged:
        for folder in found.main_log.absolute().parents:
            tasks_under[folder].add(found.run.task)
    missing: dict[tuple[str, Path | None], Sequence[TaskOutcome]] = {}
    all_tasks = {found.run.task for found in logged}
    for report in reports:
        folder = report.path.absolute().parent
        has_logs = folder in tasks_under
        for task in report.by_task.keys() - (tasks_under[folder] if has_logs else all_tasks):
            missing[task, folder if has_logs and task in all_tasks else None] = report.by_task[task]
    for (task, _), outcomes in sorted(missing.items(), key=str):
        yield AgentRun(task=task, success=fmean(outcome.success for outcome in outcomes), usd=None)

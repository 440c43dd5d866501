"""Totals the logs of one task into runs. A run includes its subagents, and the logs that continue it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.models.price_names import with_suggestion
from runner.trajectories.kinds.adoption import was_used
from runner.trajectories.log_set import BilledLog, LogPath, read_files, read_messages
from runner.trajectories.outcomes.runs import AgentRun, CostBasis
from runner.trajectories.spending.rows import TOKEN_CLASSES, AuditSettings, Tables, audit_log

# If more of a run's requests than this have no usage, what is left is too far below its cost to stand for it.
_MAX_SHARE_WITHOUT_USAGE = 0.1
# These agents say `submitted` when they end with a patch.
_SUBMITTING_FORMATS = ("mini_swe_agent", "swe_agent")


@dataclass(frozen=True)
class LogSettings:
    audit: AuditSettings
    # Globs for the tool under test.
    tools: Sequence[str] = ()


@dataclass(frozen=True)
class LoggedRun:
    # Its outcome is still unknown.
    run: AgentRun
    main_log: Path
    # The dollars that its logs state themselves.
    stated_usd: float
    unpriced_models: Sequence[str]
    requests_without_usage: int

    def check_priced(self) -> None:
        if self.unpriced_models:
            names = " or ".join(map(with_suggestion, self.unpriced_models))
            raise InputError(
                f"{self.main_log}: no price is known for {names}, so this run's"
                " cost is unknown; give one with --prices FILE"
            )


@dataclass(frozen=True)
class TaskLogs:
    task: str
    files: Sequence[LogPath]
    # True if they are known to be of one run, and not of repeats.
    is_one_run: bool = False


def read_task_logs(settings: LogSettings, logs: TaskLogs) -> tuple[list[LoggedRun], list[str]]:
    """Returns the runs, and what could not be read. A request in two of these logs counts once."""
    billed_logs = read_files(logs.files, settings.audit.reader_files)
    problems = [problem for billed in billed_logs for problem in billed.problems]
    paid = [billed for billed in billed_logs if any(t.own_requests for t in billed.trajectories)]
    runs = [paid] if logs.is_one_run and paid else _split_into_runs(paid)
    return [_total(logs.task, run, settings) for run in runs], problems


def shared_folders(first: Path, second: Path) -> int:
    """How near two files are to each other."""
    return len(set(first.absolute().parents) & set(second.absolute().parents))


def _split_into_runs(logs: Sequence[BilledLog]) -> list[list[BilledLog]]:
    """Each run starts with its main log."""
    positions = {t.facts.id: number for number, billed in enumerate(logs) for t in billed.trajectories}
    parents = [
        positions.get(billed.trajectories[0].parent or "", number) for number, billed in enumerate(logs)
    ]
    mains = [
        number
        for number, billed in enumerate(logs)
        if parents[number] == number and not all(t.facts.is_subagent for t in billed.trajectories)
    ]
    runs = {number: [logs[number]] for number in mains or range(len(logs))[:1]}
    for number, billed in enumerate(logs):
        if number in runs:
            continue
        main = number
        for _ in logs:
            main = parents[main]
        if main not in runs:
            main = max(runs, key=lambda other: shared_folders(logs[other].file.path, billed.file.path))
        runs[main].append(billed)
    return list(runs.values())


def _total(task: str, logs: Sequence[BilledLog], settings: LogSettings) -> LoggedRun:
    tables: Tables = defaultdict(list)
    for billed in logs:
        for table, rows in audit_log(settings.audit, billed).items():
            tables[table] += rows
    trajectories = tables["trajectories"]
    requests = [request for billed in logs for t in billed.trajectories for request in t.own_requests]
    steps = sum(row["requests"] for row in trajectories)
    without_usage = sum(row["without_usage"] for row in trajectories)
    unpriced = sorted({row["model"] for row in tables["daily_spend"] if row["without_price"]})
    is_known = not unpriced and without_usage <= _MAX_SHARE_WITHOUT_USAGE * steps
    usd_by_source: dict[str, float] = defaultdict(float)
    for row in tables["spend"]:
        usd_by_source[row["source"]] += row["usd"] or 0

    basis: CostBasis = "billed"
    if any(request.is_simulated for request in requests):
        basis = "simulated"
    elif any(request.is_apportioned and request.logged_usd is None for request in requests):
        basis = "estimated"
    main = logs[0].trajectories[0].facts
    has_submitted = (main.outcome or "submitted").lower().startswith("submitted")
    run = AgentRun(
        task=task,
        success=None,
        usd=math.fsum(row.get("cost_usd", 0) for row in trajectories) if is_known else None,
        basis=basis,
        steps=steps,
        tokens=sum(row[f"{name}_tokens"] for row in trajectories for name in TOKEN_CLASSES) or None,
        has_no_answer=main.format in _SUBMITTING_FORMATS and not has_submitted,
        called_tool=_called_tool(logs, settings) if settings.tools else None,
        usd_by_source=dict(usd_by_source) if is_known else None,
        audit=dict(tables),
    )
    stated_usd = math.fsum(request.logged_usd or 0 for request in requests)
    return LoggedRun(run, logs[0].file.path, stated_usd, unpriced, without_usage)


def _called_tool(logs: Sequence[BilledLog], settings: LogSettings) -> bool | None:
    """Returns None if the logs show no calls at all, as some formats never do."""
    calls = [
        call
        for billed in logs
        for trajectory in read_messages(billed, settings.audit.reader_files)
        for events in (trajectory.events, *(branch.events for branch in trajectory.branches))
        for event in events
        for call in event.message.calls
    ]
    return was_used(settings.tools, calls) if calls else None

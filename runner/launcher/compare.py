"""Stores real runs that were made elsewhere as a run with a cell for each arm, ready for the gate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from runner.errors import InputError, unknown
from runner.evaluation.items import Item
from runner.evaluation.real_runs import METRICS, SCORECARD, SPEND_PREFIX, TASK
from runner.evaluation.rules import RULES_VERSION
from runner.io.digests import value_digest
from runner.io.duck import open_duckdb
from runner.io.folders import make_output_folder
from runner.io.provenance import source_versions
from runner.io.yaml_file import YamlFile
from runner.launcher.declarations import Declaration
from runner.launcher.imported_cell import imported_cell, imported_fingerprint
from runner.launcher.spec_rules import read_rules
from runner.store.audit_rows import audit_row_digests
from runner.store.cells import StoredCell
from runner.store.pruning import lock_outputs
from runner.store.rows import Result, RowWriter, result_digest, write_parquet
from runner.store.run_record import Comparison, Look, PinnedCell, RequiredVerdict, RunRecord
from runner.store.runs import new_run_id, write_run
from runner.trajectories.outcomes.runs import AgentRun, ArmGroup, ArmRuns
from runner.trajectories.pricing import Prices

_NAMED_TASKS = 3


@dataclass(frozen=True, kw_only=True)
class CompareSettings:
    prices: Prices
    # Its rules, question and `require` apply. Its grid does not.
    spec: YamlFile | None = None
    look: int | None = None
    # Globs for the tool under test.
    tools: Sequence[str] = ()
    # True if the candidates were meant to run only some of the baseline's tasks.
    ignore_unpaired: bool = False


@dataclass(frozen=True)
class _Point:
    arm: ArmRuns
    group: str
    # The number of its baseline's point, which is its own for a baseline.
    baseline: int

    @property
    def name(self) -> str:
        return f"{self.arm.name} {self.group}".strip()


def run_compare(groups: Sequence[ArmGroup], settings: CompareSettings, outputs: Path) -> RunRecord:
    points: list[_Point] = []
    for group in groups:
        baseline = len(points)
        points += [_Point(arm, group.name, baseline) for arm in _usable_arms(group, settings)]
    comparisons = [Comparison(n, point.baseline) for n, point in enumerate(points) if point.baseline != n]
    results = [_task_results(point.arm.runs, settings) for point in points]
    scored = {name for arm_results in results for result in arm_results for name in result.scores}
    rules = read_rules(settings.spec, [Declaration(TASK, SCORECARD, frozenset(scored), METRICS)])
    required = _required_verdicts(settings.spec, points, comparisons)
    spec = settings.spec.value if settings.spec else {}
    look = settings.look or int(spec.get("look", 1))

    make_output_folder(outputs)
    with lock_outputs(outputs):
        cells = [_store_cell(*pair, settings, outputs) for pair in zip(points, results, strict=True)]
        now = datetime.now(UTC)
        run = RunRecord(
            run=new_run_id(now),
            created=now.isoformat(timespec="seconds"),
            ctxbench=version("ctxbench"),
            source=source_versions(outputs),
            spec=settings.spec.path.stem if settings.spec else None,
            question=spec.get("question"),
            rules=rules,
            # The user's prices are already in the stored costs.
            prices={},
            comparisons=comparisons,
            require=required,
            cells=[_pin(number, points[number], cell) for number, cell in enumerate(cells)],
            scorecards=[SCORECARD],
            metrics=METRICS,
            rules_version=RULES_VERSION,
            looks=[Look(pair.candidate, look, "", "", "", "", is_stated=True) for pair in comparisons],
            is_compare=True,
        )
        write_run(run, outputs)
    return run


def _usable_arms(group: ArmGroup, settings: CompareSettings) -> list[ArmRuns]:
    """Returns the baseline and then the candidates, without the runs that nothing can be learned from."""
    arms = [group.baseline, *group.candidates]
    for arm in arms:
        name = f"{arm.name} {group.name}".strip()
        if arm is group.baseline and not any(run.usd for run in arm.runs):
            raise InputError(f"{name}: none of its runs has a cost above 0, so there is nothing to save")
        if all(run.success is None for run in arm.runs):
            raise InputError(f"{name}: none of its runs has an outcome")
        if settings.tools and all(run.called_tool is None for run in arm.runs):
            raise InputError(f"{name}: --tool needs trajectories that show tool calls, and this has none")
    # A candidate's run without an outcome has failed. Assuming that of the baseline would flatter them all.
    ungraded = [run for run in group.baseline.runs if run.success is None]
    arms[0] = _without(arms[0], ungraded, "runs without an outcome")
    costed = {run.task for arm in arms for run in arm.runs if run.usd is not None}
    arms = [
        _without(
            arm, [run for run in arm.runs if run.task not in costed], "runs of a task with no cost in any arm"
        )
        for arm in arms
    ]
    baseline, *candidates = arms
    if not {run.task for run in baseline.runs} & {run.task for arm in candidates for run in arm.runs}:
        examples = "; ".join(f"{arm.name} has {arm.runs[0].task!r}" for arm in arms[:2] if arm.runs)
        raise InputError(f"no task was run by both the baseline and a candidate ({examples}); check --item")
    return arms


def _without(arm: ArmRuns, runs: Sequence[AgentRun], what: str) -> ArmRuns:
    if not runs:
        return arm
    left_out = set(map(id, runs))
    notes = [*arm.notes, f"{what} are left out: {_count_and_name(runs)}"]
    return replace(arm, runs=[run for run in arm.runs if id(run) not in left_out], notes=notes)


def _count_and_name(runs: Sequence[AgentRun]) -> str:
    tasks = sorted({run.task for run in runs})
    return f"{len(runs):,} ({', '.join(tasks[:_NAMED_TASKS])}{', ...' * (len(tasks) > _NAMED_TASKS)})"


def _task_results(runs: Iterable[AgentRun], settings: CompareSettings) -> list[Result]:
    """Repeats are averaged, since more runs of one task are not more tasks."""
    by_task = defaultdict(list)
    for run in runs:
        by_task[run.task].append(run)
    results = []
    for task, repeats in sorted(by_task.items()):
        values: dict[str, list[float | None]] = {
            "runs": [len(repeats)],
            "success": [run.success or 0 for run in repeats],
            # A crash with no cost is not free, so it takes the cost of the other repeats.
            "cost_usd": [run.usd for run in repeats],
            "steps": [run.steps for run in repeats],
            "logged_tokens": [run.tokens for run in repeats],
            "gave_up": [run.gave_up for run in repeats],
            "adopted": [bool(run.called_tool) for run in repeats if settings.tools],
        }
        without_cost = [run.usd is None and not run.gave_up for run in repeats]
        if any(without_cost):
            values["without_cost"] = [*without_cost]
        spending = [run.usd_by_source for run in repeats if run.usd_by_source]
        for source in sorted({source for parts in spending for source in parts}):
            values[SPEND_PREFIX + source] = [parts.get(source, 0) for parts in spending]
        known = {name: [value for value in found if value is not None] for name, found in values.items()}
        scores = {name: fmean(found) for name, found in known.items() if found}
        error = (repeats[0].error or "no outcome") if all(run.has_crashed for run in repeats) else None
        results.append(Result(Item(task, task, (), task), "error" if error else "ok", error, (), "", scores))
    return results


def _required_verdicts(
    spec: YamlFile | None, points: Sequence[_Point], comparisons: Sequence[Comparison]
) -> list[RequiredVerdict]:
    if spec is None:
        return []
    names = {
        pair.candidate: (points[pair.candidate].arm.name, points[pair.candidate].name) for pair in comparisons
    }
    required = []
    for wanted, verdicts in spec.value.get("require", {}).items():
        matches = [number for number, spellings in names.items() if wanted in spellings]
        if not matches:
            valid = {name for spellings in names.values() for name in spellings}
            raise spec.error(("require", wanted), f"require: {unknown('candidate', wanted, valid)}")
        required += [
            RequiredVerdict(n, [verdicts] if isinstance(verdicts, str) else verdicts) for n in matches
        ]
    return required


def _notes(arm: ArmRuns) -> list[str]:
    crashed = [run for run in arm.runs if run.has_crashed]
    kinds = {
        "runs without an outcome count as failures": [run for run in arm.runs if run.success is None],
        **{
            f"runs that failed ({error})": [run for run in crashed if run.error == error]
            for error in sorted({run.error for run in crashed if run.error})
        },
        "runs without a cost": [run for run in arm.runs if run.usd is None],
        "runs that cost $0": [run for run in arm.runs if run.usd == 0],
    }
    notes = [*arm.notes, *(f"{what}: {_count_and_name(runs)}" for what, runs in kinds.items() if runs)]
    bases = Counter(run.basis for run in arm.runs if run.usd is not None)
    if len(bases) > 1:
        counts = ", ".join(f"{count:,} {basis}" for basis, count in bases.most_common())
        notes.append(f"its costs are of several kinds: {counts}")
    return notes


def _store_cell(
    point: _Point, results: Sequence[Result], settings: CompareSettings, outputs: Path
) -> StoredCell:
    basis = Counter(run.basis for run in point.arm.runs if run.usd is not None).most_common(1)
    config = {
        # Holm's correction applies among the arms whose task is the same.
        "task": {"name": TASK, "group": point.group, "ignore_unpaired": settings.ignore_unpaired},
        "arm": point.arm.name,
        "basis": basis[0][0] if basis else "reported",
        "tools": list(settings.tools),
        "prices": dict(settings.prices),
        "limit": None,
        "render": {},
    }
    fingerprint = imported_fingerprint(config, value_digest([result.item.id for result in results]), code={})
    fingerprint = fingerprint.updated(agent=value_digest([result.scores for result in results]))
    with imported_cell(fingerprint, outputs) as cell:
        with RowWriter(cell.id, cell.scratch) as writer:
            for result in results:
                writer.add(result)
        writer.save(cell.stage)
        digests = [*writer.digests, *_write_audit_tables(cell.id, point.arm.runs, cell.scratch, cell.stage)]
        return cell.publish(
            outcomes=Counter(result.status for result in results),
            first_problem=next((result.reason for result in results if result.reason), None),
            result_digest=result_digest(digests),
            items=len(results),
            gold_method=point.arm.source,
            simulated=config["basis"] == "simulated",
            notes=_notes(point.arm),
        )


def _write_audit_tables(cell_id: str, runs: Sequence[AgentRun], scratch: Path, stage: Path) -> list[str]:
    """Stores what an audit of the arm's logs would. Returns the digests of the rows."""
    tables: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for run in runs:
        for table, rows in run.audit.items():
            tables[table] += [row | {"item": run.task} for row in rows] if table == "trajectories" else rows
    digests: list[str] = []
    for table, table_rows in tables.items():
        digests += audit_row_digests(table, table_rows)
        spool = scratch / f"{table}.jsonl"
        spool.write_bytes(
            b"".join(orjson.dumps({"cell": cell_id, **row}, default=float) + b"\n" for row in table_rows)
        )
        with open_duckdb() as connection:
            write_parquet(connection, table, spool, stage)
    return digests


def _pin(number: int, point: _Point, cell: StoredCell) -> PinnedCell:
    assert cell.manifest.sha256
    return PinnedCell(
        cell=cell.id,
        manifest_sha256=cell.manifest.sha256,
        reused=False,
        point=number,
        trial=1,
        name=point.name,
        overrides={},
        label=point.name,
        arm_label=point.arm.name,
        setting=point.group,
        choices={"corpus": "real_runs", "task": TASK, "arm": point.arm.name},
    )

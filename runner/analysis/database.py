"""Opens an in-memory DuckDB with the views over one or more runs, so there is no database file to lock."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from runner.analysis.definitions import create_definitions
from runner.analysis.pins import COLUMNS, pin_row
from runner.analysis.pricing import load_costs
from runner.io.duck import Connection, literal_path, load_table, open_duckdb
from runner.io.folders import output_folder
from runner.store.audit_rows import AUDIT_TABLES
from runner.store.manifest import Manifest
from runner.store.rows import TABLES
from runner.store.run_record import PinnedCell, RunRecord
from runner.store.runs import choose_runs, open_pinned, read_run
from runner.store.sealed import Damaged

log = logging.getLogger(__name__)


ROW_TABLES = {
    "items": "item_rows",
    "scores": "score_rows",
    "contexts": "context_rows",
    "replies": "reply_rows",
    "requests": "request_rows",
    "messages": "message_rows",
    **{table: f"{table}_rows" for table in AUDIT_TABLES},
}
ALL_TABLES = TABLES | AUDIT_TABLES
_RUN_COLUMNS = {
    **dict.fromkeys(("run", "created", "spec", "question", "ctxbench"), "VARCHAR"),
    **dict.fromkeys(("rules", "source"), "JSON"),
}
_SQL_FILES = ("ledger", "views", "summary", "history", "gate_input", "audit")
_GATE_VIEWS = ("cells", "memories", "point_scores", "setup_costs", "completed_bills")
_HASHING_THREADS = 2
_PRICE_COLUMNS = {"run": "VARCHAR", "priced_as": "VARCHAR", "input": "DOUBLE", "output": "DOUBLE"}
_VERDICT_COLUMNS = {
    **dict.fromkeys(("run", "verdict", "reason", "hit_metric", "unit"), "VARCHAR"),
    **dict.fromkeys(("point", "baseline_point", "items", "clusters", "items_needed"), "BIGINT"),
    **dict.fromkeys(("saving", "alpha"), "DOUBLE"),
    **dict.fromkeys(("rescued_items", "hurt_items"), "VARCHAR[]"),
    "trivial": "BOOLEAN",
    "checks": "STRUCT(metric VARCHAR, role VARCHAR, threshold DOUBLE, baseline DOUBLE, candidate DOUBLE,"
    " gain DOUBLE, low DOUBLE, high DOUBLE, outcome VARCHAR)[]",
    "break_even": "BIGINT",
    "caveats": "STRUCT(kind VARCHAR, text VARCHAR)[]",
}
_COST_COLUMNS = {
    **dict.fromkeys(("run", "money_metric", "broken"), "VARCHAR"),
    "point": "BIGINT",
    **{f"charged_{unit}{end}": "DOUBLE" for unit in ("usd", "tokens") for end in ("", "_low", "_high")},
    **dict.fromkeys(("fixed_tokens_per_item", "fallback_tokens"), "DOUBLE"),
}
_WORKLOAD_COLUMNS = {
    "run": "VARCHAR",
    "points": "BIGINT[]",
    **dict.fromkeys(
        ("requests", "fixed_token_weight", "task_usd", "results_usd", "fixed_token_usd"), "DOUBLE"
    ),
    **dict.fromkeys(("tasks", "days"), "BIGINT"),
    "is_from_logs": "BOOLEAN",
}


def connect(
    run: str | None = None,
    outputs: Path | None = None,
    verdicts: bool = True,
    views: Collection[str] | None = None,
) -> Connection:
    """Opens the views over the latest run, a named one, or `all`. Damaged cells are skipped with a warning.

    `verdicts=False` skips the gate and leaves out its views. If `views` is given, other views may be missing.
    """
    outputs = outputs or output_folder()
    runs = _read_runs(run, outputs)
    pins = {pin.cell: pin for record in reversed(runs) for pin in record.cells}
    # Reading a manifest hashes the cell's files, which releases the GIL.
    with ThreadPoolExecutor(_HASHING_THREADS) as pool:
        results = pool.map(lambda pin: _read_manifest(pin, outputs), pins.values())
        manifests = dict(zip(pins, results, strict=True))
    intact = [manifest for manifest in manifests.values() if isinstance(manifest, Manifest)]
    runner_versions = {manifest.fingerprint.runner for manifest in intact if manifest.files}
    connection = open_duckdb()
    connection.execute("SET parquet_metadata_cache = true")
    for table, name in ROW_TABLES.items():
        file = f"{table}.parquet"
        paths = [outputs / "cells" / manifest.cell / file for manifest in intact if file in manifest.files]
        if table in AUDIT_TABLES and views is not None and table not in views:
            continue
        _create_row_view(
            connection, name, ALL_TABLES[table], paths, schemas_may_differ=len(runner_versions) > 1
        )
    create_views(connection, runs, manifests, verdicts, views=views)
    return connection


def _read_manifest(pin: PinnedCell, outputs: Path) -> Manifest | Damaged:
    try:
        return open_pinned(pin, outputs).manifest
    except Damaged as error:
        log.warning("leaving out the rows of a damaged cell: %s", error)
        return error


def create_views(
    connection: Connection,
    runs: Sequence[RunRecord],
    manifests: Mapping[str, Manifest | Damaged],
    verdicts: bool = True,
    rates: Sequence[Mapping[str, Any]] | None = None,
    views: Collection[str] | None = None,
) -> None:
    """Creates the views on a connection that already has the ROW_TABLES."""
    pins = []
    prices = []
    for run in runs:
        pins += [pin_row(run, position, manifests[pin.cell]) for position, pin in enumerate(run.cells)]
        prices += [{"run": run.run, "priced_as": model, **price} for model, price in run.prices.items()]
    run_rows = [run.to_json() for run in runs]
    load_table(connection, "pins", COLUMNS, pins)
    load_table(connection, "runs", _RUN_COLUMNS, run_rows)
    load_table(connection, "run_records", {"record": "JSON"}, [{"record": row} for row in run_rows])
    load_table(connection, "price_rows", _PRICE_COLUMNS, prices)
    load_costs(connection, runs, rates)

    wants_costs = views is None or "costs" in views
    # The `costs` view has rows only where a spec gives prices, and those need the gate.
    runs_gate = verdicts or (wants_costs and bool(prices))
    if views is not None:
        views = [*views, *(_GATE_VIEWS if runs_gate else ()), *(("summary", "bill") if wants_costs else ())]
    user_metrics = [metric for run in runs for metric in run.metrics]
    create_definitions(connection, _SQL_FILES, user_metrics, views)
    _load_judgements(connection, runs if runs_gate else ())
    cost_views = ["costs"] if wants_costs else []
    if verdicts:
        create_definitions(connection, ["verdicts"], user_metrics, None)
        load_table(connection, "workload_rows", _WORKLOAD_COLUMNS, list(map(_workload_row, runs)))
        create_definitions(connection, ["forecast", "real_runs"], user_metrics, views)
        cost_views.append("arm_costs")
    create_definitions(connection, ["costs"], user_metrics, cost_views)


def _workload_row(run: RunRecord) -> dict[str, Any]:
    """`points` are those whose savings can be extrapolated: a code search's, under today's rules."""
    workload = run.workload
    points = [
        pin.point
        for pin in (run.cells if run.rules_version > 1 and not run.is_audit else ())
        if run.scorecards[pin.scorecard].cost == "context_tokens" and pin.choices["task"] != "routing"
    ]
    return asdict(workload) | {
        "run": run.run,
        "points": points,
        "fixed_token_weight": workload.fixed_token_weight,
        "tasks": workload.logged_tasks or 1,
        "days": workload.logged_days,
        "is_from_logs": workload.logged_tasks is not None,
    }


def _load_judgements(connection: Connection, runs: Sequence[RunRecord]) -> None:
    verdicts: list[dict[str, Any]] = []
    costs: list[dict[str, Any]] = []
    for run in runs:
        if run.is_audit:
            continue
        # SciPy is slow to import, and most queries need no verdict.
        from runner.analysis.verdicts import judge_run

        judgement = judge_run(connection, run)
        verdicts += map(asdict, judgement.verdicts)
        costs += map(asdict, judgement.costs)
    load_table(connection, "verdict_rows", _VERDICT_COLUMNS, verdicts)
    load_table(connection, "cost_rows", _COST_COLUMNS, costs)


def only_run(connection: Connection) -> RunRecord:
    """Returns the run's record, from a connection that has exactly one run."""
    ((record,),) = connection.execute("FROM run_records").fetchall()
    return RunRecord.model_validate_json(record)


def _read_runs(name: str | None, outputs: Path) -> list[RunRecord]:
    runs: list[RunRecord] = []
    for run_id in choose_runs(name, outputs):
        try:
            runs.append(read_run(run_id, outputs))
        except Damaged as error:
            if name != "all":
                raise
            log.warning("leaving out a damaged run: %s", error)
    return runs


def _create_row_view(
    connection: Connection,
    name: str,
    columns: Mapping[str, str],
    paths: Sequence[Path],
    schemas_may_differ: bool,
) -> None:
    if not paths:
        load_table(connection, name, columns, [])
        return
    connection.execute(f"SET VARIABLE {name} = ?", [[literal_path(path) for path in paths]])
    # Cells from an earlier release lack newer columns. Matching columns by name has to open every file,
    # so it is done only if the schemas may differ.
    declared = ", ".join(f"NULL::{kind} AS {column}" for column, kind in columns.items())
    connection.execute(
        f"CREATE VIEW {name} AS SELECT {declared} WHERE false UNION ALL BY NAME"
        f" FROM read_parquet(getvariable('{name}'), union_by_name = {schemas_may_differ},"
        " hive_partitioning = false)"
    )

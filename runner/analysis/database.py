"""An in-memory DuckDB with the views over some runs. There is no database file to lock."""

import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from runner.analysis.definitions import create_definitions
from runner.analysis.money import load_costs
from runner.analysis.pins import COLUMNS, pin_row
from runner.io.duck import Connection, literal_path, load_table, open_duckdb
from runner.io.folders import output_folder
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
}
_RUNS = {
    **dict.fromkeys(("run", "created", "spec", "question", "ctxbench"), "VARCHAR"),
    **dict.fromkeys(("rules", "source"), "JSON"),
}
_SQL_FILES = ("ledger", "views", "summary", "history", "gate_input")
_READ_BY_THE_GATE = ("cells", "memories", "point_scores", "setup_costs")
_HASHERS = 2
_PRICES = {"run": "VARCHAR", "priced_as": "VARCHAR", "input": "DOUBLE", "output": "DOUBLE"}
_VERDICTS = {
    **dict.fromkeys(("run", "verdict", "reason", "hit_metric"), "VARCHAR"),
    **dict.fromkeys(("point", "baseline_point", "items", "clusters", "items_needed"), "BIGINT"),
    **dict.fromkeys(("saving", "alpha"), "DOUBLE"),
    **dict.fromkeys(("rescued_items", "hurt_items"), "VARCHAR[]"),
    "trivial": "BOOLEAN",
    "checks": "STRUCT(metric VARCHAR, role VARCHAR, threshold DOUBLE, baseline DOUBLE, candidate DOUBLE,"
    " gain DOUBLE, low DOUBLE, high DOUBLE, outcome VARCHAR)[]",
    "break_even": "BIGINT",
}


def connect(
    run: str | None = None,
    outputs: Path | None = None,
    verdicts: bool = True,
    views: Collection[str] | None = None,
) -> Connection:
    """The views over the latest run, a named one, or `all`. A damaged cell is named and left out.

    `verdicts=False` saves running the gate, and leaves that view out. With `views`, others may be absent.
    """
    outputs = outputs or output_folder()
    runs = _read_runs(run, outputs)
    pins = {pin.cell: pin for record in reversed(runs) for pin in record.cells}
    # Hashing lets other threads run.
    with ThreadPoolExecutor(_HASHERS) as pool:
        manifests = dict(zip(pins, pool.map(lambda pin: _manifest(pin, outputs), pins.values()), strict=True))
    intact = [manifest for manifest in manifests.values() if isinstance(manifest, Manifest)]
    writers = {manifest.fingerprint.runner for manifest in intact if manifest.files}
    connection = open_duckdb()
    connection.execute("SET parquet_metadata_cache = true")
    for table, name in ROW_TABLES.items():
        file = f"{table}.parquet"
        paths = [outputs / "cells" / manifest.cell / file for manifest in intact if file in manifest.files]
        _attach(connection, name, TABLES[table], paths, len(writers) > 1)
    create_views(connection, runs, manifests, verdicts, views=views)
    return connection


def _manifest(pin: PinnedCell, outputs: Path) -> Manifest | Damaged:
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
    """On a connection that already has the tables of rows."""
    pins = []
    prices = []
    for run in runs:
        pins += [pin_row(run, position, manifests[pin.cell]) for position, pin in enumerate(run.cells)]
        prices += [{"run": run.run, "priced_as": model, **price} for model, price in run.prices.items()]
    run_rows = [run.to_json() for run in runs]
    load_table(connection, "pins", COLUMNS, pins)
    load_table(connection, "runs", _RUNS, run_rows)
    load_table(connection, "run_records", {"record": "JSON"}, [{"record": row} for row in run_rows])
    load_table(connection, "price_rows", _PRICES, prices)
    load_costs(connection, runs, rates)

    if views is not None and verdicts:
        views = [*views, *_READ_BY_THE_GATE]
    user_metrics = [metric for run in runs for metric in run.metrics]
    create_definitions(connection, _SQL_FILES, user_metrics, views)
    if verdicts:
        from runner.analysis.verdicts import run_verdicts

        rows = [asdict(verdict) for run in runs for verdict in run_verdicts(connection, run)]
        load_table(connection, "verdict_rows", _VERDICTS, rows)
        create_definitions(connection, ["verdicts"], user_metrics, None)


def only_run(connection: Connection) -> RunRecord:
    """The record of the one run that the views show."""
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


def _attach(
    connection: Connection, name: str, columns: Mapping[str, str], paths: Sequence[Path], may_differ: bool
) -> None:
    if not paths:
        load_table(connection, name, columns, [])
        return
    connection.execute(f"SET VARIABLE {name} = ?", [[literal_path(path) for path in paths]])
    # Cells of an earlier release lack the columns added since. Matching them by name opens every file.
    declared = ", ".join(f"NULL::{kind} AS {column}" for column, kind in columns.items())
    connection.execute(
        f"CREATE VIEW {name} AS SELECT {declared} WHERE false UNION ALL BY NAME"
        f" FROM read_parquet(getvariable('{name}'), union_by_name = {may_differ}, hive_partitioning = false)"
    )

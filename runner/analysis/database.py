"""An in-memory DuckDB with the views over some runs. There is no database file to lock."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from runner.analysis.pins import COLUMNS, pin_row
from runner.errors import InputError, one_line
from runner.folders import output_folder
from runner.store.duck import literal_path, open_duckdb
from runner.store.rows import TABLES
from runner.store.runs import choose_runs, open_pinned, read_run
from runner.store.sealed import Damaged

log = logging.getLogger(__name__)

Connection = duckdb.DuckDBPyConnection
ROW_TABLES = {"items": "item_rows", "scores": "score_rows", "contexts": "context_rows"}


def connect(run: str | None = None, outputs: Path | None = None) -> Connection:
    """The views over the latest run, a named one, or `all`. A damaged cell is named and left out."""
    outputs = outputs or output_folder()
    pins, folders = [], set()
    for record in _read_runs(run, outputs):
        for position, pin in enumerate(record["cells"]):
            try:
                cell = open_pinned(pin, outputs)
            except Damaged as error:
                log.warning("leaving out the rows of a damaged cell: %s", error)
                manifest = {"status": "damaged", "reason": one_line(error)}
            else:
                manifest = cell.manifest
                if "items.parquet" in manifest["files"]:
                    folders.add(cell.folder)
            pins.append(pin_row(record["run"], position, pin, manifest))
    connection = open_duckdb()
    load_table(connection, "pins", COLUMNS, pins)
    for table, name in ROW_TABLES.items():
        _attach(connection, name, TABLES[table], [folder / f"{table}.parquet" for folder in sorted(folders)])
    connection.execute(Path(__file__).with_name("views.sql").read_text(encoding="utf-8"))
    return connection


def _read_runs(name: str | None, outputs: Path) -> list[dict[str, Any]]:
    records = []
    for run_id in choose_runs(name, outputs):
        try:
            records.append(read_run(run_id, outputs))
        except Damaged as error:
            if name != "all":
                raise
            log.warning("leaving out a damaged run: %s", error)
    return records


def load_table(
    connection: Connection, name: str, columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]]
) -> None:
    connection.execute(
        f"CREATE TABLE {name} AS SELECT found.* FROM (SELECT unnest(from_json_strict(?, ?)) AS found)",
        [
            json.dumps([{column: row.get(column) for column in columns} for row in rows]),
            json.dumps([columns]),
        ],
    )


def _attach(connection: Connection, name: str, columns: Mapping[str, str], paths: Sequence[Path]) -> None:
    if not paths:
        load_table(connection, name, columns, [])
        return
    connection.execute(f"SET VARIABLE {name} = ?", [[literal_path(path) for path in paths]])
    connection.execute(
        f"CREATE VIEW {name} AS"
        f" FROM read_parquet(getvariable('{name}'), union_by_name = true, hive_partitioning = false)"
    )


def query(
    connection: Connection, sql: str, parameters: object = None
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Column names and rows. DuckDB's errors, which suggest the nearest name, become one line."""
    try:
        if not connection.extract_statements(sql):
            raise InputError("the SQL is empty")
        result = connection.execute(sql, parameters)
        return [column[0] for column in result.description or ()], result.fetchall()
    except duckdb.Error as error:
        raise InputError(one_line(re.split(r"\n+LINE \d+:", str(error))[0])) from error


def records(connection: Connection, sql: str, parameters: object = None) -> list[dict[str, Any]]:
    names, rows = query(connection, sql, parameters)
    return [dict(zip(names, row, strict=True)) for row in rows]

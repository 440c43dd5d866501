"""DuckDB, set up and called the same way by every reader and writer."""

import glob
import json
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import duckdb

from runner.errors import InputError, one_line

Connection = duckdb.DuckDBPyConnection


def open_duckdb() -> Connection:
    # JSON and Parquet are built in; anything else would be a download. No spilling, so no stray folder.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal_path(path: Path) -> str:
    """DuckDB reads `*` and `[` in any path as a pattern."""
    return glob.escape(str(path))


def load_table(
    connection: Connection, name: str, columns: Mapping[str, str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """By way of one JSON text, which DuckDB takes far faster than inserts."""
    connection.execute(
        f"CREATE TABLE {name} AS SELECT found.* FROM (SELECT unnest(from_json_strict(?, ?)) AS found)",
        [
            json.dumps([{column: row.get(column) for column in columns} for row in rows]),
            json.dumps([columns]),
        ],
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


def interruptible_query(connection: Connection, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """DuckDB looks for Ctrl-C only between its tasks, and a user's query may be one endless task."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(query, connection, sql)
        try:
            return running.result()
        finally:
            while not running.done():
                connection.interrupt()
                wait([running], 0.05)


def records(connection: Connection, sql: str, parameters: object = None) -> list[dict[str, Any]]:
    names, rows = query(connection, sql, parameters)
    return [dict(zip(names, row, strict=True)) for row in rows]


def parquet_records(path: Path, columns: str = "*") -> list[dict[str, Any]]:
    with open_duckdb() as connection:
        try:
            read = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)"
            return records(connection, read, [literal_path(path.absolute())])
        except InputError as error:
            raise InputError(f"{path}: not a readable Parquet file ({error})") from error

"""Opens and queries DuckDB, with the same settings for every reader and writer."""

import glob
import json
import os
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from runner.errors import InputError, one_line

Connection = duckdb.DuckDBPyConnection


def open_duckdb() -> Connection:
    # JSON and Parquet support is built in, and any other extension would have to be downloaded.
    # An empty temp_directory turns off spilling to disk, which would leave a stray folder.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    return connection


def shared_cursor() -> Connection:
    """For statements that create no table or view, which often take less time than starting a database."""
    return _shared_database(os.getpid()).cursor()


@cache
def _shared_database(process: int) -> Connection:
    """A forked process needs its own, since it lacks the database's threads."""
    return open_duckdb()


def literal_path(path: Path) -> str:
    """Escapes a path, since DuckDB treats `*` and `[` in it as a glob pattern."""
    return glob.escape(str(path))


def load_table(
    connection: Connection, name: str, columns: Mapping[str, str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Creates a table from one JSON string, which DuckDB loads much faster than inserts."""
    connection.execute(
        f"CREATE TABLE {name} AS SELECT entry.* FROM (SELECT unnest(from_json_strict(?, ?)) AS entry)",
        [
            json.dumps([{column: row.get(column) for column in columns} for row in rows]),
            json.dumps([columns]),
        ],
    )


def query(
    connection: Connection, sql: str, parameters: object = None
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Returns column names and rows. DuckDB's errors, which suggest the nearest name, become InputError."""
    try:
        if not connection.extract_statements(sql):
            raise InputError("the SQL is empty")
        result = connection.execute(sql, parameters)
        return [column[0] for column in result.description or ()], result.fetchall()
    except duckdb.Error as error:
        # Drop the excerpt of the SQL that follows the message.
        message = re.split(r"\n+LINE \d+:", str(error))[0]
        raise InputError(one_line(message)) from error


def interruptible_query(connection: Connection, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Runs a query that Ctrl-C can stop. DuckDB itself checks only between tasks, and one may never end."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(query, connection, sql)
        try:
            return future.result()
        finally:
            while not future.done():
                connection.interrupt()
                wait([future], 0.05)


def records(connection: Connection, sql: str, parameters: object = None) -> list[dict[str, Any]]:
    names, rows = query(connection, sql, parameters)
    return [dict(zip(names, row, strict=True)) for row in rows]


def parquet_records(path: Path, columns: str = "*") -> list[dict[str, Any]]:
    with open_duckdb() as connection:
        try:
            sql = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)"
            return records(connection, sql, [literal_path(path.absolute())])
        except InputError as error:
            raise InputError(f"{path}: not a readable Parquet file ({error})") from error

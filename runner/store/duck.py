"""DuckDB, set up the same way for every reader and writer."""

import glob
from pathlib import Path

import duckdb


def open_duckdb() -> duckdb.DuckDBPyConnection:
    # JSON and Parquet are built in; anything else would be a download. No spilling, so no stray folder.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal_path(path: Path) -> str:
    """DuckDB reads `*` and `[` in any path as a pattern."""
    return glob.escape(str(path))

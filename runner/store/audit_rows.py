"""Defines the tables of an audit's cell, and computes their digest."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.io.digests import value_digest
from runner.io.duck import parquet_records

Row = Mapping[str, Any]

_TOKENS = dict.fromkeys(
    ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"), "BIGINT"
)
_GAPS = dict.fromkeys(("without_usage", "without_price"), "BIGINT")
# The only allowed change to these tables is adding a nullable column.
_COLUMNS = {
    "trajectories": {
        **dict.fromkeys(("agent", "model", "project", "started", "parent"), "VARCHAR"),
        "requests": "BIGINT",
        "cost_usd": "DOUBLE",
        **_TOKENS,
        **_GAPS,
        **dict.fromkeys(("is_subagent", "is_apportioned"), "BOOLEAN"),
        **dict.fromkeys(("search_ceiling_usd", "compressor_ceiling_usd", "history_ceiling_usd"), "DOUBLE"),
        **dict.fromkeys(("mcp_loaded", "mcp_called"), "VARCHAR[]"),
        **dict.fromkeys(("outcome", "file"), "VARCHAR"),
        # Its task, in a run of `compare`.
        "item": "VARCHAR",
    },
    "spend": {
        **dict.fromkeys(("source", "tool"), "VARCHAR"),
        **dict.fromkeys(("prompt_tokens", "output_tokens"), "BIGINT"),
        **dict.fromkeys(("usd", "later_usd"), "DOUBLE"),
        **dict.fromkeys(("tokens", "results"), "BIGINT"),
    },
    "daily_spend": {
        **dict.fromkeys(("day", "model"), "VARCHAR"),
        "requests": "BIGINT",
        **dict.fromkeys(("usd", "input_usd", "cache_read_usd", "cache_write_usd", "output_usd"), "DOUBLE"),
        **_TOKENS,
        **_GAPS,
    },
    "cache_misses": {
        "cause": "VARCHAR",
        "tokens": "BIGINT",
        "usd": "DOUBLE",
        "starts_turn": "BOOLEAN",
        "idle_seconds": "DOUBLE",
        "sent": "VARCHAR",
    },
    "tool_results": {
        "step": "BIGINT",
        **dict.fromkeys(("source", "tool", "target"), "VARCHAR"),
        **dict.fromkeys(("tokens", "prompt_tokens"), "BIGINT"),
        "usd": "DOUBLE",
        "is_reread": "BOOLEAN",
    },
    "what_if": {
        "change": "VARCHAR",
        **dict.fromkeys(("baseline_usd", "usd", "lines_lost"), "DOUBLE"),
        "scored_turns": "BIGINT",
    },
}
AUDIT_TABLES = {
    table: {"cell": "VARCHAR", "trajectory": "VARCHAR", **columns} for table, columns in _COLUMNS.items()
}
# These hold paths and commands. An export may leave them out, so no digest covers them.
PRIVATE_COLUMNS = ("project", "file", "target")


def audit_row_digests(table: str, rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        values = {
            # Round to nine digits, because the last bits of a sum differ between machines.
            name: f"{row[name]:.9g}" if kind == "DOUBLE" else row[name]
            for name, kind in AUDIT_TABLES[table].items()
            if name not in ("cell", *PRIVATE_COLUMNS) and row.get(name) is not None
        }
        yield value_digest([table, values])


def read_audit_rows(folder: Path, files: Iterable[str]) -> dict[str, list[dict[str, Any]]]:
    """Returns the audit's tables among a cell's files, which is none for any other cell."""
    tables = [table for table in AUDIT_TABLES if f"{table}.parquet" in files]
    return {table: parquet_records(folder / f"{table}.parquet", "* EXCLUDE (cell)") for table in tables}

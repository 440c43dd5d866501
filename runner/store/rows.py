"""Defines a cell's tables, writes and reads their Parquet files, and computes their digest."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import duckdb
import orjson

from runner.contract import Exchange, Hit, Message, Recollection, Status
from runner.evaluation.items import Item
from runner.io.digests import bytes_digest, value_digest
from runner.io.duck import Connection, literal_path, shared_cursor
from runner.models.metering import ledger
from runner.store.audit_rows import AUDIT_TABLES

_SPAN = "document VARCHAR, first_line INTEGER, last_line INTEGER"
# The only allowed change to these tables is adding a nullable column.
TABLES = {
    "items": {
        "cell": "VARCHAR",
        "item": "VARCHAR",
        "position": "INTEGER",
        "cluster": "VARCHAR",
        "query": "VARCHAR",
        "tags": "MAP(VARCHAR, VARCHAR)",
        "status": "VARCHAR",
        "error": "VARCHAR",
        "gold": "VARCHAR[]",
        "ranked": "VARCHAR[]",
        "gold_spans": f"STRUCT({_SPAN}, grade INTEGER)[]",
        "hits": f"STRUCT({_SPAN}, symbol VARCHAR, via VARCHAR)[]",
        "context_sha256": "VARCHAR",
        "gold_symbols": "VARCHAR[]",
        "found_symbols": "VARCHAR[]",
        "memories": "STRUCT(id VARCHAR, channel VARCHAR, similarity DOUBLE, text VARCHAR,"
        " documents VARCHAR[], episodes VARCHAR[])[]",
    },
    "scores": {"cell": "VARCHAR", "item": "VARCHAR", "metric": "VARCHAR", "value": "DOUBLE"},
    "contexts": {
        "cell": "VARCHAR",
        "item": "VARCHAR",
        "text": "VARCHAR",
        "characters": "BIGINT",
        "gold_ranges": "INTEGER[][]",
    },
    # Only a cell whose arm called an outside tool has this table.
    "replies": {
        "cell": "VARCHAR",
        "item": "VARCHAR",
        "step": "INTEGER",
        "request": "VARCHAR",
        "reply": "VARCHAR",
    },
    # Only a cell that used a model has these two tables.
    "requests": {"cell": "VARCHAR", **ledger.COLUMNS},
    "messages": {
        "cell": "VARCHAR",
        "item": "VARCHAR",
        "step": "INTEGER",
        "role": "VARCHAR",
        "text": "VARCHAR",
        "calls": "STRUCT(id VARCHAR, name VARCHAR, arguments VARCHAR)[]",
        "call_id": "VARCHAR",
    },
}
_OPTIONAL_TABLES = ("replies", "requests", "messages")
# Enough for a context within the default budget. With no budget, storing whole files would take gigabytes.
STORED_CHARACTERS = 24_000
# The columns in `result_digest`. The error is left out, since its text may contain a path or an address.
_DIGESTED_COLUMNS = ("item", "cluster", "query", "tags", "status", "gold_spans", "hits", "context_sha256")
# These are digested only if they are not null, so that older rows keep their digests.
_DIGESTED_IF_SET = ("gold_symbols", "found_symbols", "memories")
_MAX_ROW_BYTES = 1 << 26
_STORED_REPLY_CHARACTERS = 4 << 20


@dataclass(frozen=True)
class Result:
    item: Item
    status: Status
    reason: str | None
    hits: Sequence[Hit]
    context: str
    scores: Mapping[str, float]
    # For an item that asks for related symbols, as `path::qualified.name`.
    gold_symbols: Sequence[str] | None = None
    found_symbols: Sequence[str] | None = None
    exchanges: Sequence[Exchange] = ()
    messages: Sequence[Message] = ()
    memories: Sequence[Recollection] | None = None
    # The start and end offsets in `context` of the gold that was delivered.
    gold_ranges: Sequence[tuple[int, int]] = ()


@cache
def is_timing(metric: str) -> bool:
    return metric.endswith("_ms") or metric == "timed_out"


def row_digest(item: Mapping[str, Any], scores: Mapping[str, float]) -> str:
    # Round to twelve digits, because the last bit of a logarithm differs between machines.
    values = {metric: f"{value:.12g}" for metric, value in scores.items() if not is_timing(metric)}
    columns = [*_DIGESTED_COLUMNS, *(column for column in _DIGESTED_IF_SET if item.get(column) is not None)]
    return value_digest([[item[column] for column in columns], values])


def result_digest(row_digests: Iterable[str]) -> str:
    return value_digest(sorted(row_digests))


class RowWriter:
    """Spools rows as JSON lines, which DuckDB turns into Parquet far faster than it takes inserts."""

    def __init__(self, cell: str, scratch: Path, mask: Callable[[str], str] = str) -> None:
        self._cell = cell
        self._mask = mask
        self._paths = {table: scratch / f"{table}.jsonl" for table in TABLES}
        self._digests: list[str] = []

    def __enter__(self) -> Self:
        self._files = {table: path.open("wb", buffering=1 << 20) for table, path in self._paths.items()}
        return self

    def __exit__(self, *details: object) -> None:
        for file in self._files.values():
            file.close()

    def add(self, result: Result) -> None:
        key = {"cell": self._cell, "item": result.item.id}
        row = key | _item_columns(result, position=len(self._digests))
        self._digests.append(row_digest(row, result.scores))
        self._write("items", row)
        self._write("scores", key | {"metric": list(result.scores), "value": list(result.scores.values())})

        context = result.context[:STORED_CHARACTERS]
        if result.exchanges or result.messages:
            context = self._mask(context)
        # Masking a secret shifts the text after it, so the offsets would be wrong.
        gold_ranges = result.gold_ranges if result.context.startswith(context) else None
        self._write(
            "contexts", key | {"text": context, "characters": len(result.context), "gold_ranges": gold_ranges}
        )
        for step, exchange in enumerate(result.exchanges, 1):
            self._write("replies", key | self._exchange_columns(step, exchange))
        for step, message in enumerate(result.messages, 1):
            self._write("messages", key | self._message_columns(step, message))

    @property
    def digests(self) -> Sequence[str]:
        return self._digests

    def _exchange_columns(self, step: int, exchange: Exchange) -> dict[str, Any]:
        return {
            "step": step,
            "request": self._mask(exchange.request),
            "reply": self._mask(exchange.reply[:_STORED_REPLY_CHARACTERS]),
        }

    def _message_columns(self, step: int, message: Message) -> dict[str, Any]:
        text = message.text
        # The model's own messages are stored in full, since they may be replayed.
        if message.role != "assistant":
            text = self._mask(text[:STORED_CHARACTERS])
        return {
            "step": step,
            "role": message.role,
            "text": text,
            "calls": [vars(call) for call in message.calls],
            "call_id": message.call_id,
        }

    def _write(self, table: str, row: object) -> None:
        self._files[table].write(orjson.dumps(row, default=float, option=orjson.OPT_APPEND_NEWLINE))

    def save(self, folder: Path) -> str:
        """Writes the Parquet files, and returns the `result_digest`."""
        with shared_cursor() as connection:
            for table, path in self._paths.items():
                if table not in _OPTIONAL_TABLES or path.stat().st_size:
                    write_parquet(connection, table, path, folder)
        return result_digest(self._digests)


def _item_columns(result: Result, position: int) -> dict[str, Any]:
    item = result.item
    return {
        "position": position,
        "cluster": item.cluster,
        "query": item.query,
        "tags": dict(item.tags),
        "status": result.status,
        "error": result.reason,
        "gold": list(item.qrels),
        "ranked": list(dict.fromkeys(hit.document for hit in result.hits)),
        "gold_spans": [
            {"document": gold.document, "first_line": gold.start, "last_line": gold.end, "grade": gold.grade}
            for gold in item.gold
        ],
        "hits": [
            {
                "document": hit.document,
                "first_line": hit.start,
                "last_line": hit.end,
                "symbol": hit.symbol,
                "via": hit.via,
            }
            for hit in result.hits
        ],
        "context_sha256": bytes_digest(result.context.encode()),
        "gold_symbols": result.gold_symbols,
        "found_symbols": result.found_symbols,
        "memories": None if result.memories is None else list(map(asdict, result.memories)),
    }


def save_ledger(cell: str, rows: Iterable[Mapping[str, Any]], scratch: Path, folder: Path) -> None:
    spool = scratch / "ledger.jsonl"
    spool.write_text("".join(json.dumps({"cell": cell, **row}) + "\n" for row in rows), encoding="utf-8")
    with shared_cursor() as connection:
        write_parquet(connection, "requests", spool, folder)


def write_parquet(connection: Connection, table: str, spool: Path, folder: Path) -> None:
    """Turns a file of JSON lines into the table's Parquet file."""
    columns = (TABLES | AUDIT_TABLES)[table]
    select_list = "*"
    if table == "scores":
        # An item's scores are spooled as one line, and unnested into one row for each metric.
        columns = columns | {"metric": "VARCHAR[]", "value": "DOUBLE[]"}
        select_list = "cell, item, unnest(metric) AS metric, unnest(value) AS value"
    try:
        connection.execute(
            f"COPY (SELECT {select_list}"
            " FROM read_json($source, format = 'newline_delimited', columns = $columns,"
            f" maximum_object_size = {_MAX_ROW_BYTES}, hive_partitioning = false))"
            " TO $target (FORMAT parquet, COMPRESSION zstd)",
            {
                "source": literal_path(spool),
                "columns": columns,
                "target": str(folder / f"{table}.parquet"),
            },
        )
    except duckdb.IOException as error:
        raise OSError(str(error)) from error


def read_rows(folder: Path) -> list[dict[str, Any]]:
    """Returns a stored cell's items in order, each with its `scores`."""
    from_file = "FROM read_parquet(?, hive_partitioning = false)"
    with shared_cursor() as connection:
        scores: dict[str, dict[str, float]] = defaultdict(dict)
        cursor = connection.execute(
            f"SELECT item, metric, value {from_file}", [literal_path(folder / "scores.parquet")]
        )
        for item, metric, value in cursor.fetchall():
            scores[item][metric] = value
        cursor = connection.execute(
            f"SELECT * EXCLUDE (cell) {from_file} ORDER BY position", [literal_path(folder / "items.parquet")]
        )
        names = [column[0] for column in cursor.description]
        items = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
    return [item | {"scores": scores[item["item"]]} for item in items]


def stored_qrels(row: Mapping[str, Any]) -> dict[str, int]:
    """Returns each gold document of a stored item, with its highest grade."""
    spans = sorted(row["gold_spans"], key=lambda span: span["grade"])
    return {span["document"]: span["grade"] for span in spans}

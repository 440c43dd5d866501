"""A cell's rows: their columns, their Parquet files and their digest."""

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
from runner.io.duck import Connection, literal_path, open_duckdb
from runner.models.metering import ledger

_SPAN = "document VARCHAR, first_line INTEGER, last_line INTEGER"
# A format changes only by adding nullable columns.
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
    "contexts": {"cell": "VARCHAR", "item": "VARCHAR", "text": "VARCHAR", "characters": "BIGINT"},
    # Only a cell whose arm called an outside tool has this one.
    "replies": {
        "cell": "VARCHAR",
        "item": "VARCHAR",
        "step": "INTEGER",
        "request": "VARCHAR",
        "reply": "VARCHAR",
    },
    # Only a cell that used a model has these two.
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
_OPTIONAL = ("replies", "requests", "messages")
# Enough for a default budget. Without one, whole files would take gigabytes.
STORED_CHARACTERS = 24_000
# The columns of `result_digest`. An error's wording may hold a path or an address, so it is left out.
_DIGESTED = ("item", "cluster", "query", "tags", "status", "gold_spans", "hits", "context_sha256")
# Digested only where a task fills them, so that older rows keep their digests.
_LATER = ("gold_symbols", "found_symbols", "memories")
_MAX_ROW_BYTES = 1 << 26
_STORED_REPLY = 4 << 20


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


@cache
def is_timing(metric: str) -> bool:
    return metric.endswith("_ms") or metric == "timed_out"


def row_digest(item: Mapping[str, Any], scores: Mapping[str, float]) -> str:
    # Twelve digits: the last bit of a logarithm differs between machines.
    values = {metric: f"{value:.12g}" for metric, value in scores.items() if not is_timing(metric)}
    columns = [*_DIGESTED, *(column for column in _LATER if item.get(column) is not None)]
    return value_digest([[item[column] for column in columns], values])


def result_digest(row_digests: Iterable[str]) -> str:
    return value_digest(sorted(row_digests))


class RowWriter:
    """Spools rows as JSON lines, which DuckDB turns into Parquet far faster than it takes inserts."""

    def __init__(self, cell: str, scratch: Path, mask: Callable[[str], str] = str) -> None:
        self._cell, self._mask = cell, mask
        self._paths = {table: scratch / f"{table}.jsonl" for table in TABLES}
        self._digests: list[str] = []

    def __enter__(self) -> Self:
        self._files = {table: path.open("wb", buffering=1 << 20) for table, path in self._paths.items()}
        return self

    def __exit__(self, *details: object) -> None:
        for file in self._files.values():
            file.close()

    def add(self, result: Result) -> None:
        item, context = result.item, result.context
        key = {"cell": self._cell, "item": item.id}
        row = key | {
            "position": len(self._digests),
            "cluster": item.cluster,
            "query": item.query,
            "tags": dict(item.tags),
            "status": result.status,
            "error": result.reason,
            "gold": list(item.qrels),
            "ranked": list(dict.fromkeys(hit.document for hit in result.hits)),
            "gold_spans": [
                {"document": g.document, "first_line": g.start, "last_line": g.end, "grade": g.grade}
                for g in item.gold
            ],
            "hits": [
                {
                    "document": h.document,
                    "first_line": h.start,
                    "last_line": h.end,
                    "symbol": h.symbol,
                    "via": h.via,
                }
                for h in result.hits
            ],
            "context_sha256": bytes_digest(context.encode()),
            "gold_symbols": result.gold_symbols,
            "found_symbols": result.found_symbols,
            "memories": None if result.memories is None else list(map(asdict, result.memories)),
        }
        self._digests.append(row_digest(row, result.scores))
        self._write("items", row)
        self._write("scores", key | {"metric": [*result.scores], "value": [*result.scores.values()]})
        text = (
            self._mask(context[:STORED_CHARACTERS])
            if result.exchanges or result.messages
            else context[:STORED_CHARACTERS]
        )
        self._write("contexts", key | {"text": text, "characters": len(context)})
        for step, call in enumerate(result.exchanges, 1):
            texts = {"request": call.request, "reply": call.reply[:_STORED_REPLY]}
            self._write("replies", key | {"step": step} | {n: self._mask(t) for n, t in texts.items()})
        for step, said in enumerate(result.messages, 1):
            # A reply is kept whole, since it may be replayed.
            text = said.text if said.role == "assistant" else self._mask(said.text[:STORED_CHARACTERS])
            calls = [vars(call) for call in said.calls]
            self._write(
                "messages",
                key
                | {"step": step, "role": said.role, "text": text, "calls": calls, "call_id": said.call_id},
            )

    def _write(self, table: str, row: object) -> None:
        self._files[table].write(orjson.dumps(row, default=float, option=orjson.OPT_APPEND_NEWLINE))

    def save(self, folder: Path) -> str:
        """Write the Parquet files, and return the `result_digest`."""
        with open_duckdb() as connection:
            for table, path in self._paths.items():
                if table not in _OPTIONAL or path.stat().st_size:
                    _copy(connection, table, path, folder)
        return result_digest(self._digests)


def save_ledger(cell: str, rows: Iterable[Mapping[str, Any]], scratch: Path, folder: Path) -> None:
    spool = scratch / "ledger.jsonl"
    spool.write_text("".join(json.dumps({"cell": cell, **row}) + "\n" for row in rows), encoding="utf-8")
    with open_duckdb() as connection:
        _copy(connection, "requests", spool, folder)


def _copy(connection: Connection, table: str, spool: Path, folder: Path) -> None:
    columns, chosen = TABLES[table], "*"
    if table == "scores":
        # An item's scores are spooled as one line.
        columns = columns | {"metric": "VARCHAR[]", "value": "DOUBLE[]"}
        chosen = "cell, item, unnest(metric) AS metric, unnest(value) AS value"
    try:
        connection.execute(
            f"COPY (SELECT {chosen} FROM read_json($source, format = 'newline_delimited', columns = $columns,"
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
    """A stored cell's items in order, each with its `scores`."""
    read = "FROM read_parquet(?, hive_partitioning = false)"
    with open_duckdb() as connection:
        scores: dict[str, dict[str, float]] = defaultdict(dict)
        found = connection.execute(
            f"SELECT item, metric, value {read}", [literal_path(folder / "scores.parquet")]
        )
        for item, metric, value in found.fetchall():
            scores[item][metric] = value
        found = connection.execute(
            f"SELECT * EXCLUDE (cell) {read} ORDER BY position", [literal_path(folder / "items.parquet")]
        )
        names = [column[0] for column in found.description]
        items = [dict(zip(names, row, strict=True)) for row in found.fetchall()]
    return [item | {"scores": scores[item["item"]]} for item in items]


def stored_qrels(row: Mapping[str, Any]) -> dict[str, int]:
    """Each gold document of a stored item, with its highest grade."""
    return {
        span["document"]: span["grade"] for span in sorted(row["gold_spans"], key=lambda span: span["grade"])
    }

"""The table that a sweep prints."""

from collections.abc import Iterator
from typing import Any

from runner.analysis.database import Connection, records
from runner.report.escaping import for_terminal
from runner.report.tables import aligned

_COLUMNS = (
    ("items", "items", ",.0f"),
    ("acc@1", "acc_at_1", ".3f"),
    ("recall@10", "recall_at_10", ".3f"),
    ("evidence", "evidence", ".3f"),
    ("tokens", "context_tokens", ",.0f"),
    ("index ms", "index_ms", ",.0f"),
    ("p50 ms", "latency_p50_ms", ",.2f"),
    ("p95 ms", "latency_p95_ms", ",.2f"),
    ("peak MB", "peak_memory_mb", ",.0f"),
)


def sweep_table(connection: Connection) -> str:
    rows = records(connection, "SELECT * FROM summary JOIN cells USING (run, position) ORDER BY position")
    body = [
        [row["name"], *("-" if row[c] is None else format(row[c], f) for _, c, f in _COLUMNS)] for row in rows
    ]
    table = aligned(["arm", *(title for title, _, _ in _COLUMNS)], body, range(1, len(_COLUMNS) + 1))
    notes = dict.fromkeys(note for row in rows for note in _notes(row))
    return table + "".join(f"{for_terminal(note)}\n" for note in notes)


def _notes(row: dict[str, Any]) -> Iterator[str]:
    if row["status"] != "ok":
        yield f"{row['name']}: {row['status']}: {row['reason']}"
        return
    if row["first_problem"]:
        yield f"{row['name']}: {row['outcomes']}; first: {row['first_problem']}"
    if row["trivial"]:
        yield "trivial: k covers most of the corpus"
    yield from row["notes"]

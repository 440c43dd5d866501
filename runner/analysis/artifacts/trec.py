"""Writes qrels and runs in TREC's formats, for checking our ranking metrics with trec_eval or ir_measures."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from runner.io.duck import Connection, records
from runner.store.rows import stored_qrels

# trec_eval averages only over the queries in a run, so an item with no hit still needs a line.
_NO_HIT = "%no-hit"


def trec_files(connection: Connection) -> Iterator[tuple[str, str]]:
    """Yields the name and contents of a qrels file and a run file for each cell."""
    for cell in records(connection, "SELECT name, position, simulated FROM cells"):
        rows = records(
            connection,
            "SELECT item, ranked, gold_spans FROM results WHERE position = ? AND mrr IS NOT NULL",
            [cell["position"]],
        )
        tag = re.sub(r"[^\w=-]+", "_", cell["name"])[:100]
        if cell["simulated"]:
            tag += "_simulated"
        if rows:
            stem = f"{cell['position'] + 1:02d}-{tag}"
            yield f"{stem}.qrels", "".join(line for row in rows for line in _qrels_lines(row))
            yield f"{stem}.run", "".join(line for row in rows for line in _run_lines(row, tag))


def _escape_field(text: str) -> str:
    return re.sub(r"[\s%]", lambda match: quote(match[0]), text)


def _qrels_lines(row: dict[str, Any]) -> Iterator[str]:
    for document, grade in stored_qrels(row).items():
        yield f"{_escape_field(row['item'])} 0 {_escape_field(document)} {grade}\n"


def _run_lines(row: dict[str, Any], tag: str) -> Iterator[str]:
    # Scores strictly decrease, so that an evaluator's own tie-breaking rule never applies.
    ranked = [_escape_field(document) or _NO_HIT for document in row["ranked"]] or [_NO_HIT]
    for rank, document in enumerate(ranked, 1):
        yield f"{_escape_field(row['item'])} Q0 {document} {rank} {len(ranked) - rank + 1} {tag}\n"

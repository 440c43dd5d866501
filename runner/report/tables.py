"""Rows as an aligned table, Markdown, CSV or JSON."""

import csv
import io
import json
import math
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from runner.report.escaping import for_markdown, for_spreadsheet, for_terminal

Rows = Sequence[Sequence[Any]]


def aligned(names: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int]) -> str:
    """Never cut to the terminal's width: a clipped number is a wrong number."""
    lines = [[for_terminal(cell) for cell in row] for row in (names, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return gap + cell if column in right else cell + gap

    return "".join("  ".join(padded(*cell) for cell in enumerate(line)).rstrip() + "\n" for line in lines)


def markdown(names: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int]) -> str:
    lines = [[for_markdown(cell) for cell in row] for row in (names, *rows)]
    lines.insert(1, ["---:" if column in right else "---" for column in range(len(names))])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _plain(value: Any) -> Any:
    """A value that JSON can hold."""
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _exact(value: Any) -> str:
    if isinstance(value, dict | list | tuple | bool):
        return json.dumps(_plain(value), ensure_ascii=False)
    return str(value)


def _readable(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else f"{value:.4f}".rstrip("0").rstrip(".")
    return "NULL" if value is None else _exact(value)


def _laid_out(layout: Callable[..., str], names: Sequence[str], rows: Rows) -> str:
    right = {column for column in range(len(names)) if any(_is_number(row[column]) for row in rows)}
    return layout(names, [[_readable(value) for value in row] for row in rows], right)


def _csv(names: Sequence[str], rows: Rows) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in (names, *rows):
        writer.writerow(v if v is None or _is_number(v) else for_spreadsheet(_exact(v)) for v in row)
    return out.getvalue()


def _json(names: Sequence[str], rows: Rows) -> str:
    # A join can repeat a column's name, and an object would keep only the last.
    keys: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in range(1, len(names) + 1))
        keys.append(next(key for key in numbered if key not in (*keys, *names)) if name in keys else name)
    objects = (json.dumps(dict(zip(keys, map(_plain, row), strict=True))) for row in rows)
    return "[" + ",\n ".join(objects) + "]\n"


def format_rows(names: Sequence[str], rows: Rows, style: str) -> str:
    if style in ("table", "markdown"):
        return _laid_out(aligned if style == "table" else markdown, names, rows)
    return _csv(names, rows) if style == "csv" else _json(names, rows)

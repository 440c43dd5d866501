"""Formats rows as an aligned table, Markdown, CSV or JSON."""

import csv
import io
import json
import math
import sys
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from typing import Any

from runner.report.escaping import for_markdown, for_spreadsheet, for_terminal

Rows = Sequence[Sequence[Any]]


def aligned(names: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int]) -> str:
    """Formats a plain-text table. It is never cut to the terminal's width, which could clip a number."""
    from tabulate import SEPARATING_LINE, Line, simple_separated_format, tabulate

    header, *body = ([for_terminal(cell) for cell in row] for row in (names, *rows))
    # The header goes in as an ordinary row, because tabulate pads real headers with two more spaces.
    table = tabulate(
        [header, SEPARATING_LINE, *body],
        tablefmt=simple_separated_format("  ")._replace(linebelowheader=Line("", "-", "  ", "")),
        colalign=["right" if column in right else "left" for column in range(len(names))],
        disable_numparse=True,
        preserve_whitespace=True,
    )
    return table + "\n"


def markdown(names: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int]) -> str:
    lines = [[for_markdown(cell) for cell in row] for row in (names, *rows)]
    lines.insert(1, ["---:" if column in right else "---" for column in range(len(names))])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _json_value(value: Any) -> Any:
    """Converts a value to one that JSON can represent."""
    if isinstance(value, dict):
        return {str(key): _json_value(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(entry) for entry in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _exact_text(value: Any) -> str:
    if isinstance(value, dict | list | tuple | bool):
        return json.dumps(_json_value(value), ensure_ascii=False)
    return str(value)


def _display_text(value: Any) -> str:
    if isinstance(value, float):
        if abs(value) < 1:
            return f"{value:.4g}"
        return f"{value:.4f}".rstrip("0").rstrip(".")
    return "NULL" if value is None else _exact_text(value)


def _format_with_layout(layout: Callable[..., str], names: Sequence[str], rows: Rows) -> str:
    right = {column for column in range(len(names)) if any(_is_number(row[column]) for row in rows)}
    return layout(names, [[_display_text(value) for value in row] for row in rows], right)


def _csv_cell(value: Any, is_for_terminal: bool) -> Any:
    if value is None or _is_number(value):
        return value
    text = for_spreadsheet(_exact_text(value))
    return for_terminal(text) if is_for_terminal else text


def _format_csv(names: Sequence[str], rows: Rows) -> str:
    """A file or a pipe gets the exact text. A terminal would obey its control characters, so gets escapes."""
    is_for_terminal = sys.stdout.isatty()
    return "".join(_csv_line([_csv_cell(value, is_for_terminal) for value in row]) for row in (names, *rows))


def _csv_line(cells: Sequence[Any]) -> str:
    output = io.StringIO()
    # Older Pythons quote a carriage return only if it is part of the line terminator.
    csv.writer(output, lineterminator="\r\n").writerow(cells)
    return output.getvalue().removesuffix("\r\n") + "\n"


def _unique_keys(names: Sequence[str]) -> list[str]:
    """Numbers the column names that a join repeats, since a JSON object would keep only the last."""
    keys: list[str] = []
    for name in names:
        key = name
        number = 0
        while key in keys or (key != name and key in names):
            number += 1
            key = f"{name}_{number}"
        keys.append(key)
    return keys


def _format_json(names: Sequence[str], rows: Rows) -> str:
    keys = _unique_keys(names)
    objects = (json.dumps(dict(zip(keys, map(_json_value, row), strict=True))) for row in rows)
    return "[" + ",\n ".join(objects) + "]\n"


def format_rows(names: Sequence[str], rows: Rows, style: str) -> str:
    if style == "table":
        return _format_with_layout(aligned, names, rows)
    if style == "markdown":
        return _format_with_layout(markdown, names, rows)
    if style == "csv":
        return _format_csv(names, rows)
    return _format_json(names, rows)

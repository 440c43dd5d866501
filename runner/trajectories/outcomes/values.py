"""Reads amounts and outcomes from a table's cells, as people and spreadsheets write them."""

import re
from collections.abc import Sequence

from runner.io.records import Record

_BLANKS = ("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_SOLVED = ("true", "t", "yes", "y", "pass", "passed", "resolved", "solved", "success", "succeeded", "correct")
_UNSOLVED = ("false", "f", "no", "n", "fail", "failed", "failure", "unresolved", "unsolved", "incorrect")
_CRASHED = ("error", "errored", "exception", "crash", "crashed", "timeout", "timed out")
_DOLLAR_SIGN = re.compile(r"^(?:us\$|\$|usd)\s*|\s*(?:\$|usd)$")
_EXPONENT = r"(?:e[-+]?\d{1,3})?"
# By the decimal mark. Thousands may be set apart by the other mark, a space or an apostrophe.
_NUMBERS = {
    mark: re.compile(
        rf"\+?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}\s'\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    )
    for mark, other in (".,", ",.")
}
_MAX_AMOUNT = 1e9


def cell_text(row: Record, column: str) -> str:
    value = row.fields.get(column)
    return str(value).lower() if isinstance(value, bool) else (row.text(column) or "").strip()


def read_amounts(
    rows: Sequence[Record], column: str, other_columns: Sequence[str] = ()
) -> list[float | None]:
    """Returns None for a blank cell.

    The whole column decides whether the mark in 1,234 or 1.234 is a decimal one. If it cannot, the others do.
    """
    readings = [_readings(row, column) for row in rows]
    marks = _decimal_marks(readings)
    if not marks and any(len(set(reading.values())) > 1 for reading in readings):
        marks = _decimal_marks([_readings(row, other) for row in rows for other in other_columns])
    amounts = []
    for row, reading in zip(rows, readings, strict=True):
        if len(set(reading.values())) > 1:
            # Without a sign of decimal commas, 1.234 is what it is in most of the world's data.
            if not marks and "," not in cell_text(row, column):
                reading = {".": reading["."]}
            elif len(marks) == 1:
                reading = {mark: reading[mark] for mark in marks}
            else:
                raise row.error(
                    f"{column} is {cell_text(row, column)!r}, which could be {reading['.']:g} or"
                    f" {reading[',']:g}; write the column with decimal points and no other separators"
                )
        amounts.append(next(iter(reading.values()), None))
    return amounts


def _decimal_marks(readings: Sequence[dict[str, float]]) -> set[str]:
    return {mark for reading in readings if len(reading) == 1 for mark in reading}


def _readings(row: Record, column: str) -> dict[str, float]:
    """Returns the cell's value under each decimal mark that it fits."""
    written = cell_text(row, column)
    text = _DOLLAR_SIGN.sub("", written.lower())
    if written.lower() in _BLANKS:
        return {}
    # The accounting format of a spreadsheet shows zero as a dash after the dollar sign.
    text = "0" if text == "-" else text
    readings = {
        mark: float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(mark, "."))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text) and (mark == "." or isinstance(row.fields[column], str))
    }
    if not readings or min(readings.values()) > _MAX_AMOUNT:
        raise row.error(
            f"{column} is {written[:40]!r}; expected a number from 0 to a billion (in dollars, for a cost),"
            " or a blank if it is unknown"
        )
    return readings


def read_outcome(row: Record, column: str) -> tuple[float | None, str | None]:
    """Returns the success, from 0 to 1, and the word for an error if the cell has one."""
    written = cell_text(row, column)
    text = written.lower()
    if text in _BLANKS:
        return None, None
    if text in _SOLVED or text in _UNSOLVED or text in _CRASHED:
        return float(text in _SOLVED), text if text in _CRASHED else None
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise row.error(
            f"{column} is {written[:40]!r}; expected true or false, yes or no, or a number from 0 to 1"
        )
    return share, None

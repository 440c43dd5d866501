"""Reads CSV as spreadsheets save it: with any separator, a title above the header, or blank rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from runner.errors import InputError
from runner.io.records import Record
from runner.io.text import MAX_LINE_BYTES, read_text

_SEPARATORS = ",;\t"
_WHOLE_NUMBER = re.compile(r"-?\d{1,9}(\.(?!000$)0*|(\.\d+)?[eE]\+?0?\d)?")
_MAX_TITLE_ROWS = 50
_MAX_CELL_LENGTH = 2 * MAX_LINE_BYTES


class NoHeader(InputError):
    """No row near the top of the file has the required columns."""


def read_csv(path: Path, required: Collection[str]) -> Iterator[Record]:
    """Yields the rows below the header, the first row with every `required` column. Omits empty cells."""
    lines = io.StringIO(read_text(path, limit_lines=True)).readlines()
    separator, header_index, header = _find_header(path, lines, required)
    for name in header:
        if name and header.count(name) > 1:
            raise InputError(f"{path}, row {header_index + 1}: two columns are named {name!r}; rename one")
    reader = _reader(lines[header_index + 1 :], separator, strict=True)
    number = header_index + 2
    try:
        for row in reader:
            place = f"{path}, row {number}"
            number += 1
            # Concatenated files repeat their header.
            if any(map(str.strip, row)) and _column_names(row) != header:
                yield _row_to_record(place, header, row)
    except csv.Error as error:
        # A cell can pass its limit only by running over many lines, which takes an open quote too.
        raise InputError(
            f"{path}, row {number}: a quote is not closed, or has text after it ({error})"
        ) from error


def parse_whole_number(cell: str) -> int | None:
    """Reads 12, 12.00 or 1.2E+01. Returns None for all else, and for 1.000, which may mean a thousand."""
    if not _WHOLE_NUMBER.fullmatch(cell.strip()):
        return None
    number = float(cell)
    return int(number) if number.is_integer() else None


def _reader(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(_MAX_CELL_LENGTH)
    if strict:
        # Strict parsing would reject harmless spaces after a row's last closing quote.
        lines = [re.sub(r'(?<=[^"]") +$', "", line) if line.count('"') % 2 == 0 else line for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _column_names(row: list[str]) -> list[str]:
    return [cell.strip().strip("\ufeff\u200b").lower() for cell in row]


def _find_header(path: Path, lines: list[str], required: Collection[str]) -> tuple[str, int, list[str]]:
    for index, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                header = _column_names(next(_reader([line], separator), []))
                if set(required) <= set(header):
                    return separator, index, header
    first_line = next((line.strip()[:80] for line in lines if line.strip()), "")
    content = f"it starts {first_line!r}" if first_line else "the file is empty"
    raise NoHeader(f"{path}, row 1: no header with the columns {' and '.join(required)}; {content}")


def _row_to_record(place: str, header: list[str], row: list[str]) -> Record:
    fields = {}
    for column, cell in enumerate(map(str.strip, row)):
        # An unnamed column to the left of a named one, such as a data frame's index, is ignored.
        if cell and not any(header[column:]):
            raise InputError(f"{place}: more cells than the header has; quote text that holds the separator")
        if cell and header[column]:
            fields[header[column]] = cell
    return Record(place, fields)

"""CSV as spreadsheets save it: any separator, a title above the header, blank rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from runner.errors import InputError
from runner.io.records import Record
from runner.io.text import read_text

_SEPARATORS = ",;\t"
_MAX_TITLE_ROWS = 50
_MAX_CELL = 1 << 24


def read_csv(path: Path, required: Collection[str]) -> Iterator[Record]:
    """The header is the first row that holds every `required` column. Empty cells are left out."""
    lines = io.StringIO(read_text(path)).readlines()
    separator, start, header = _find_header(path, lines, required)
    if repeated := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(f"{path}, row {start + 1}: two columns are named {repeated!r}")
    reader = _reader(lines[start + 1 :], separator, strict=True)
    number = start + 2
    try:
        for row in reader:
            place, number = f"{path}, row {number}", number + 1
            # Files joined end to end repeat their header.
            if any(map(str.strip, row)) and _names(row) != header:
                yield _record(place, header, row)
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number}: a quote is not closed, or has text after it ({error})"
        ) from error


def _reader(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(_MAX_CELL)
    if strict:
        # Spaces after a row's last closing quote do no harm.
        lines = [re.sub(r'(?<=[^"]") +$', "", line) if line.count('"') % 2 == 0 else line for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _names(row: list[str]) -> list[str]:
    return [cell.strip().strip("\ufeff\u200b").lower() for cell in row]


def _find_header(path: Path, lines: list[str], required: Collection[str]) -> tuple[str, int, list[str]]:
    for start, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                header = _names(next(_reader([line], separator), []))
                if set(required) <= set(header):
                    return separator, start, header
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    raise InputError(
        f"{path}, row 1: no header with the columns {' and '.join(required)}; it starts {first!r}"
    )


def _record(place: str, header: list[str], row: list[str]) -> Record:
    fields = {}
    for column, cell in enumerate(map(str.strip, row)):
        # An unnamed column further left, such as a data frame's index, is passed over.
        if cell and not any(header[column:]):
            raise InputError(f"{place}: more cells than the header has; quote text that holds the separator")
        if cell and header[column]:
            fields[header[column]] = cell
    return Record(place, fields)

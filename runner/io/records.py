"""Records from a user's file, each with its place for error messages."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.io.text import clean, read_text
from runner.io.yaml_file import read_yaml

# Files joined with `cat` keep a byte-order mark at the start of each part; old tools end with Ctrl-Z.
_START = re.compile(r"[^\s,\ufeff\x1a]")


@dataclass(frozen=True)
class Record:
    place: str
    fields: dict[str, Any]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def text(self, *names: str) -> str | None:
        """The first of these fields, as text. Numbers pass, since ids are often saved as numbers."""
        name = next((name for name in names if name in self.fields), names[0])
        value = self.fields.get(name)
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise self.error(f"{name!r} must be text, not {type(value).__name__}")
        return clean(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def record(place: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object with named fields, found {type(value).__name__}")
    fields = {str(name).strip().lower(): field for name, field in value.items()}
    if len(fields) < len(value):
        raise InputError(f"{place}: two fields have the same name")
    return Record(place, fields)


def json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line: one in JSON, many in JSON Lines, pretty-printed or not."""
    text, at, line, counted = read_text(path), 0, 1, 0
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    while found := _START.search(text, at):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, at = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            # In JSON Lines, a missing brace is noticed only on the next line.
            where = (
                line
                if error.colno == 1 and text[found.start()] == "{" and error.lineno == line + 1
                else error.lineno
            )
            raise InputError(f"{path}, line {where}: not valid JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: not valid JSON ({error})") from error
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for name, value in pairs:
        if content.setdefault(name, value) != value:
            raise ValueError(f"{name!r} is given twice")
    return content


def read_jsonl(path: Path) -> Iterator[Record]:
    return (record(f"{path}, line {line}", value) for line, value in json_values(path))


def _wrapped_list(value: Any, *fields: str) -> str | None:
    """The key of the one list of records in a value such as `{"queries": [...]}`.

    A value that has one of `fields` is a record itself, whatever lists it holds.
    """
    if not isinstance(value, dict) or {*fields} & {name.strip().lower() for name in value}:
        return None
    lists = [
        name
        for name, entry in value.items()
        if isinstance(entry, list) and entry and isinstance(entry[0], dict)
    ]
    return lists[0] if len(lists) == 1 else None


def read_json(path: Path, field: str, *others: str) -> Iterator[Record]:
    """JSON Lines, a JSON list, or an object that wraps one. Every record should have one of these fields."""
    for line, value in json_values(path):
        entries = value[key] if (key := _wrapped_list(value, field, *others)) else value
        if isinstance(entries, list):
            yield from (record(f"{path}, entry {number}", entry) for number, entry in enumerate(entries, 1))
        else:
            yield record(f"{path}, line {line}", value)


def read_yaml_records(path: Path, field: str) -> Iterator[Record]:
    # All as typed: an id of 1.10 is not 1.1.
    file = read_yaml(path, lambda trail: True)
    key = _wrapped_list(file.value, field)
    entries = file.value[key] if key else file.value or []
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries]):
        yield record(file.place((key, number) if key else (number,)), entry)


def read_parquet(path: Path) -> Iterator[Record]:
    from runner.io.duck import parquet_records

    # As text: a timestamp would need a library that we do not.
    rows = parquet_records(path, "COLUMNS(*)::VARCHAR")
    return (record(f"{path}, row {number}", row) for number, row in enumerate(rows, 1))

"""Reads records from JSON, YAML and Parquet files, each with its location for error messages."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.io.text import clean, describe_character, read_text
from runner.io.yaml_file import read_yaml

# Files joined with `cat` keep a byte-order mark at the start of each part; old tools end with Ctrl-Z.
_VALUE_START = re.compile(r"[^\s,\ufeff\x1a]")


@dataclass(frozen=True)
class Record:
    place: str
    fields: dict[str, Any]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def filled_names(self) -> str:
        """Lists the fields that have a value, for an error about one that has none."""
        return ", ".join(name for name, value in self.fields.items() if value)

    def text(self, *names: str) -> str | None:
        """Returns the first of these fields as text. Numbers are accepted, since ids are often numbers."""
        name = next((name for name in names if name in self.fields), names[0])
        value = self.fields.get(name)
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise self.error(f"{name!r} must be text, not {type(value).__name__}")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return clean(str(value))


def record(place: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object with named fields, found {type(value).__name__}")
    fields = {str(name).strip().lower(): field for name, field in value.items()}
    if len(fields) < len(value):
        raise InputError(f"{place}: two fields have the same name, ignoring case; rename one")
    return Record(place, fields)


def json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yields each top-level value of a JSON or JSON Lines file, pretty-printed or not, with its line."""
    text = read_text(path)
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_reject_conflicting_keys)
    line = 1
    previous_start = 0
    end = 0
    while match := _VALUE_START.search(text, end):
        start = match.start()
        line += text.count("\n", previous_start, start)
        previous_start = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            error_line = error.lineno
            # In JSON Lines, a missing brace is noticed only on the next line.
            if error.colno == 1 and text[start] == "{" and error.lineno == line + 1:
                error_line = line
            raise InputError(f"{path}, line {error_line}: not valid JSON ({_cause(error)})") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: not valid JSON ({error})") from error
        yield line, value


def _cause(error: json.JSONDecodeError) -> str:
    """Names the usual mistakes of a file that was typed or pasted, where the parser's message does not."""
    rest = error.doc[error.pos : error.pos + 3]
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove this one"
    if rest == "```":
        return "remove the ``` lines around it"
    if rest.startswith(("]", "}")) and error.doc[max(0, error.pos - 999) : error.pos].rstrip().endswith(","):
        return f"remove the comma before {rest[0]}"
    if rest and not rest[0].isascii():
        return f"found {describe_character(rest[0])}; retype it as a plain space or quote"
    return error.msg


def _reject_conflicting_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for name, value in pairs:
        # NaN is unequal to itself, so a first value is not compared.
        if name in content and content[name] != value:
            raise ValueError(f"{name!r} is given twice")
        content[name] = value
    return content


def _wrapper_key(value: Any, *fields: str) -> str | None:
    """Returns the key of the only list of records in a wrapper such as `{"queries": [...]}`.

    A value that has one of `fields` is a record itself, whatever lists it holds.
    """
    if not isinstance(value, dict) or {*fields} & {name.strip().lower() for name in value}:
        return None
    list_keys = [
        name
        for name, entry in value.items()
        if isinstance(entry, list) and entry and isinstance(entry[0], dict)
    ]
    return list_keys[0] if len(list_keys) == 1 else None


def read_json(path: Path, field: str, *others: str) -> Iterator[Record]:
    """Reads JSON Lines, a JSON list, or an object that wraps a list. A record has one of these fields."""
    for line, value in json_values(path):
        key = _wrapper_key(value, field, *others)
        entries = value[key] if key else value
        if isinstance(entries, list):
            yield from (record(f"{path}, entry {number}", entry) for number, entry in enumerate(entries, 1))
        else:
            yield record(f"{path}, line {line}", value)


def read_yaml_records(path: Path, field: str) -> Iterator[Record]:
    # Keep every value as text, so that an id of 1.10 does not become 1.1.
    file = read_yaml(path, lambda trail: True)
    key = _wrapper_key(file.value, field)
    entries = file.value[key] if key else file.value
    if not entries:
        return
    if not isinstance(entries, list):
        entries = [entries]
    for index, entry in enumerate(entries):
        trail = (key, index) if key else (index,)
        yield record(file.place(trail), entry)


def read_parquet(path: Path) -> Iterator[Record]:
    from runner.io.duck import parquet_records

    # Read every column as text, since timestamps would need a library that is not a dependency.
    rows = parquet_records(path, "COLUMNS(*)::VARCHAR")
    return (record(f"{path}, row {number}", row) for number, row in enumerate(rows, 1))

"""Records from a user's file, each with its place for error messages."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.reading.text import clean, read_text


@dataclass(frozen=True)
class Record:
    place: str
    fields: dict[str, Any]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def text(self, name: str) -> str | None:
        """A field as text. Numbers pass, since ids are often saved as numbers."""
        value = self.fields.get(name)
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise self.error(f"{name!r} must be text, not {type(value).__name__}")
        return clean(str(value))


def record(place: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object with named fields, found {type(value).__name__}")
    fields = {str(name).strip().lower(): field for name, field in value.items()}
    if len(fields) < len(value):
        raise InputError(f"{place}: two fields have the same name")
    return Record(place, fields)


def read_jsonl(path: Path) -> Iterator[Record]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # Files joined with `cat` keep a byte-order mark at the start of each part.
        line = line.strip().lstrip("\ufeff")
        if not line:
            continue
        place = f"{path}, line {number}"
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{place}: not valid JSON ({getattr(error, 'msg', error)})") from error
        yield record(place, value)

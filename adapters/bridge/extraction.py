"""Reads a reply: its hits, the values to capture, and whether a rule holds."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .declaration import FIELDS
from .json_text import json_values, listed, matches

Reader = Mapping[str, Any]


@dataclass(frozen=True)
class ExtractedHit:
    """A hit in the tool's own spelling, but with lines that count from 1."""

    path: str | None
    start: int | None
    end: int | None
    name: str | None


@dataclass(frozen=True)
class Text:
    text: str

    @cached_property
    def values(self) -> list[Any]:
        return json_values(self.text)

    def find(self, finder: Reader) -> Any:
        """The first value that a JSON path leads to, or a pattern's first group. None if there is none."""
        if "json" in finder:
            return next((match.obj for match in matches(finder["json"], self.values)), None)
        found = re.search(finder["regex"], self.text, re.MULTILINE)
        return None if found is None else found[1 if found.re.groups else 0]

    def meets(self, conditions: Iterable[Reader]) -> str | None:
        """What the first condition that holds found. Without `equals`, any true value will do."""
        for condition in conditions:
            value = self.find(condition)
            if "equals" in condition:
                if value is not None and (value == condition["equals"] or value == str(condition["equals"])):
                    return f"{condition.get('json') or condition['regex']} is {value}"
            elif value or (value == "" and "regex" in condition):
                return str(value)
        return None

    def extract(self, extractors: Sequence[Reader]) -> list[ExtractedHit] | None:
        """By the first extractor that finds any. Empty if one finds its list empty; None if none fits."""
        for extractor in extractors:
            records = self._by_json(extractor) if "json" in extractor else self._by_pattern(extractor)
            usable = [record for record in records if _text(record.get("path")) or _text(record.get("name"))]
            # A path that no record has is a mistake, which resolving the names would hide.
            if any(_text(record.get("path")) or "path" not in record for record in usable):
                usable.sort(key=lambda record: -(_number(record.get("score")) or 0))
                return [_found(record, 1 - extractor.get("line_base", 1)) for record in usable]
        return [] if any(self._has_empty_lists(extractor) for extractor in extractors) else None

    def _by_json(self, extractor: Reader) -> Iterator[dict[str, Any]]:
        for path in listed(extractor["json"]):
            for match in matches(path, self.values):
                yield {name: _field(match, extractor[name]) for name in FIELDS if name in extractor}

    def _by_pattern(self, extractor: Reader) -> Iterator[dict[str, Any]]:
        """The groups of `within`, such as a heading's path, hold for each match inside it."""
        for part in re.finditer(extractor.get("within", r"(?s)\A.*"), self.text, re.MULTILINE):
            for found in re.finditer(extractor["regex"], part[0], re.MULTILINE):
                yield part.groupdict() | found.groupdict()

    def _has_empty_lists(self, extractor: Reader) -> bool:
        holders = [
            path.removesuffix("[*]") for path in listed(extractor.get("json", [])) if path.endswith("[*]")
        ]
        found = [match.obj for path in holders for match in matches(path, self.values)]
        is_bare = "json" in extractor and self.values == [[]]
        return is_bare or (bool(found) and all(value == [] for value in found))


def _field(match: Any, spellings: str | list[str]) -> Any:
    """`a.b` is a field of the match, `.` the match itself, and `~0` the first key on the way to it."""
    for spelling in listed(spellings):
        value = match.obj
        if key := re.fullmatch(r"~(\d+)", spelling):
            value = match.parts[int(key[1])] if int(key[1]) < len(match.parts) else None
        else:
            for name in filter(None, spelling.split(".")):
                holder = dict(enumerate(value)) if isinstance(value, list) else value
                value = holder.get(name, holder.get(_number(name))) if isinstance(holder, dict) else None
        if value is not None:
            return value
    return None


def _text(value: Any) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < 1e9 and not isinstance(value, bool) else None


def _found(record: Mapping[str, Any], shift: int) -> ExtractedHit:
    start, end = (
        None if (n := _number(record.get(name))) is None else int(n) + shift for name in ("start", "end")
    )
    # Tools give a whole file's line as 0 or -1.
    if start is None or start < 1:
        start = end = None
    return ExtractedHit(
        _text(record.get("path")), start, start and max(start, end or start), _text(record.get("name"))
    )

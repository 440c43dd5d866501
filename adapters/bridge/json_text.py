"""Finds JSON in a reply, and values in the JSON."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any

import jsonpath

_OPENING = re.compile(r"^[ \t]*(?=[\[{])", re.MULTILINE)
# A log line such as `[INFO] ...` opens like JSON; past this many, the reply is not JSON.
_MAX_FALSE_STARTS = 200


@cache
def compiled(path: str) -> Any:
    return jsonpath.compile(path)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def json_values(text: str) -> list[Any]:
    """Each object or list that starts a line: one with prose around it, or many as in JSON Lines."""
    values, at, misses, decoder = [], 0, 0, json.JSONDecoder(strict=False)
    while misses < _MAX_FALSE_STARTS and (opening := _OPENING.search(text, at)):
        at, misses = opening.end() + 1, misses + 1
        with suppress(ValueError, RecursionError):
            value, at = decoder.raw_decode(text, opening.end())
            values.append(value)
            misses -= 1
    return values


def matches(path: str, values: list[Any]) -> list[Any]:
    """Each has its `obj`, and the keys that lead to it as `parts`."""
    return [
        match for value in values if not isinstance(value, str) for match in compiled(path).finditer(value)
    ]

"""Finds JSON values in a tool's reply, and evaluates JSON paths on them."""

import json
import re
from functools import cache
from typing import Any

import jsonpath

_JSON_START = re.compile(r"^[ \t]*(?=[\[{])", re.MULTILINE)
# A log line such as `[INFO] ...` starts like JSON. After this many of them, the search gives up.
_MAX_FALSE_STARTS = 200


@cache
def compile_json_path(path: str) -> Any:
    return jsonpath.compile(path)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def json_values(text: str) -> list[Any]:
    """Parses every object or array that starts a line, which covers JSON amid prose and JSON Lines."""
    decoder = json.JSONDecoder(strict=False)
    values = []
    position = 0
    false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _JSON_START.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            position = start.end() + 1
            false_starts += 1
        else:
            values.append(value)
    return values


def json_matches(path: str, values: list[Any]) -> list[Any]:
    """Returns the path's matches. Each has its value as `obj`, and the keys that lead to it as `parts`."""
    compiled = compile_json_path(path)
    return [match for value in values if not isinstance(value, str) for match in compiled.finditer(value)]

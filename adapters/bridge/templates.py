"""Fills `{name}` and `{name|filter}` in a declaration's text. A value is never read as a template again."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..words import query_words

_VARIABLE = re.compile(r"(?<![$\\]p)(?<![$\\])\{([a-z_]+)(?:\|([a-z_]+))?\}")
# What is special in every dialect; escaping more is an error in some.
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_MAX_WORDS = 24


def _as_regex(value: Any) -> str:
    return _SPECIAL.sub(r"\\\g<0>", str(value)).replace("\n", r"\n")


FILTERS: dict[str, Callable[[Any], Any]] = {
    "regex": _as_regex,
    # A pattern for any of the query's words; without any, for the query itself.
    "words": lambda value: "|".join(query_words(str(value))[:_MAX_WORDS]) or _as_regex(value),
    "last": lambda value: re.split(r"\.|::", str(value))[-1],
    "slashes": lambda value: str(value).replace(".", "/"),
}


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A text that is one variable and nothing else keeps the variable's type, so that `k` stays a number."""
    if isinstance(template, dict):
        return {name: fill(entry, values) for name, entry in template.items()}
    if isinstance(template, list):
        return [fill(entry, values) for entry in template]
    if not isinstance(template, str):
        return template

    def value(found: re.Match[str]) -> Any:
        return FILTERS[found[2]](values[found[1]]) if found[2] else values[found[1]]

    whole = _VARIABLE.fullmatch(template)
    return value(whole) if whole else _VARIABLE.sub(lambda found: str(value(found)), template)


def variables(template: Any) -> Iterator[tuple[str, str]]:
    """Each name, with its filter or an empty text."""
    if isinstance(template, dict | list):
        for entry in template.values() if isinstance(template, dict) else template:
            yield from variables(entry)
    elif isinstance(template, str):
        yield from _VARIABLE.findall(template)

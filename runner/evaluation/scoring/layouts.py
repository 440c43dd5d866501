"""The ways in which tools dress up a line of code, and how to get the line back."""

import html
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from runner.models.tokenizers.truncation import LONG_LINE

# Further into a line than this, a number or a path is part of the code.
_LONGEST_PREFIX = 400
_MARKER = re.compile(r"[>|│+]\s*")
# `12: `, `12\t`, `12 | `, `L12→`, `a.py:12:`, `a.py-12-`, `a.py:12:5:`
_NUMBER = re.compile(r"(?:^|(?<=[:-]))L?(\d{1,9})")
_AFTER_NUMBER = [re.compile(ending) for ending in (r"\s|$", r" *[:|→│-]", r":\d+:")]
_TAGS = re.compile(r"^(?:<\w[^<>]*>)+|(?:</[\w-]+>)+$")
_CTAGS = re.compile(r'\t/\^(.*)\$/;"')
# The last string of a reply that was cut has no closing quote.
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)(?:"|\\?$)')
_ESCAPED_LINE = re.compile(r"(?:[^\\]++|\\[^n])*+(?:\\n)?")


def split_lines(text: str, is_source: Callable[[str], bool]) -> tuple[list[str], list[int]]:
    """The lines that are not blank, stripped, and where each ends. A JSON reply's strings are opened."""
    lines, ends, start, is_json = list[str](), [], 0, False
    for line in text.split("\n"):
        # Prose may come first, or the reply to an earlier call.
        is_json = is_json or line[:1] in ("{", "[") or (not lines and line.lstrip()[:1] in ("{", "["))
        is_opened = is_json and '"' in line and not is_source(line.strip()) and (line.lstrip()[0] in '{["')
        for inner, end in _strings(line) if is_opened else [(line, len(line) + 1)]:
            if stripped := inner.strip():
                lines.append(stripped)
                ends.append(min(start + (end if len(line) > LONG_LINE else len(line) + 1), len(text)))
        start += len(line) + 1
    return lines, ends


def _strings(line: str) -> Iterator[tuple[str, int]]:
    """Each line of each string, and where in `line` it ends."""
    for literal in _JSON_STRING.finditer(line):
        for part in _ESCAPED_LINE.finditer(line, *literal.span(1)):
            with suppress(ValueError):
                yield json.loads(f'"{part[0]}"'), part.end()


def readings(line: str, documents: Collection[str]) -> dict[str, int | None]:
    """Each line of code that this line could be showing, itself first, with the number that it states.

    All are tried, because no one rule tells `12 - item` (a numbered bullet) from `12-item` (grep).
    """
    found: dict[str, int | None] = {line: None}
    if pattern := _CTAGS.search(line):
        found[re.sub(r"\\([/\\])", r"\1", pattern[1]).strip()] = None
    untagged = _TAGS.sub("", line).strip()
    for text in dict.fromkeys((line, untagged, html.unescape(untagged))):
        marker = _MARKER.match(text)
        text = text[marker.end() :] if marker else text
        found.setdefault(text, None)
        for number in _NUMBER.finditer(text, 0, _LONGEST_PREFIX):
            for ending in _AFTER_NUMBER:
                if match := ending.match(text, number.end()):
                    found.setdefault(text[match.end() :].strip(), int(number[1]))
        for name in documents:
            folder, named, rest = text.partition(name)
            if named and " " not in folder and rest[:1] in (":", "-"):
                found.setdefault(rest[1:].strip(), None)
    return found

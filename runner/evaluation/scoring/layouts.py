"""Recovers lines of code from tool output, which may add line numbers, paths, markup or JSON escapes."""

import html
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from runner.models.tokenizers.truncation import LONG_LINE

# Further into a line than this, a number or a path is part of the code.
_MAX_PREFIX_LENGTH = 400
_GUTTER_MARKER = re.compile(r"[>|│+]\s*")
# `12: `, `12\t`, `12 | `, `L12→`, `a.py:12:`, `a.py-12-`, `a.py:12:5:`
_LINE_NUMBER = re.compile(r"(?:^|(?<=[:-]))L?(\d{1,9})")
_SEPARATORS = [re.compile(separator) for separator in (r"\s|$", r" *[:|→│-]", r":\d+:")]
_XML_TAGS = re.compile(r"^(?:<\w[^<>]*>)+|(?:</[\w-]+>)+$")
_CTAGS_PATTERN = re.compile(r'\t/\^(.*)\$/;"')
# The last string of a truncated reply has no closing quote.
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)(?:"|\\?$)')
_ESCAPED_LINE = re.compile(r"(?:[^\\]++|\\[^n])*+(?:\\n)?")


def split_lines(text: str, is_source: Callable[[str], bool]) -> tuple[list[str], list[int]]:
    """Returns the stripped non-blank lines and their end offsets in the text.

    Strings in a JSON reply are decoded and split into lines, unless the JSON is itself a line of source.
    """
    lines: list[str] = []
    ends = []
    line_start = 0
    in_json = False
    for line in text.split("\n"):
        # The JSON may follow prose, or the reply to an earlier call.
        if not in_json:
            first_character = line[:1] if lines else line.lstrip()[:1]
            in_json = first_character in ("{", "[")
        line_length = len(line) + 1
        if in_json and '"' in line and not is_source(line.strip()) and line.lstrip()[0] in '{["':
            parts: Iterable[tuple[str, int]] = _json_string_lines(line)
        else:
            parts = [(line, line_length)]
        for part, part_end in parts:
            if stripped := part.strip():
                # Truncation splits only long lines, so the parts of a short line all end where it does.
                end = part_end if len(line) > LONG_LINE else line_length
                lines.append(stripped)
                ends.append(min(line_start + end, len(text)))
        line_start += line_length
    return lines, ends


def _json_string_lines(line: str) -> Iterator[tuple[str, int]]:
    """Yields each decoded line of each JSON string, with its end offset in `line`."""
    for literal in _JSON_STRING.finditer(line):
        for part in _ESCAPED_LINE.finditer(line, *literal.span(1)):
            with suppress(ValueError):
                yield json.loads(f'"{part[0]}"'), part.end()


def candidate_lines(line: str, documents: Collection[str]) -> dict[str, int | None]:
    """Maps each line of code that an output line could be showing to the line number printed with it.

    The line itself comes first. Every layout is tried, because no single rule can distinguish
    `12 - item` (a numbered bullet) from `12-item` (grep).
    """
    candidates: dict[str, int | None] = {line: None}
    if ctags_pattern := _CTAGS_PATTERN.search(line):
        unescaped = re.sub(r"\\([/\\])", r"\1", ctags_pattern[1])
        candidates[unescaped.strip()] = None
    untagged = _XML_TAGS.sub("", line).strip()
    for text in dict.fromkeys((line, untagged, html.unescape(untagged))):
        if marker := _GUTTER_MARKER.match(text):
            text = text[marker.end() :]
        candidates.setdefault(text, None)
        for number in _LINE_NUMBER.finditer(text, 0, _MAX_PREFIX_LENGTH):
            for separator in _SEPARATORS:
                if match := separator.match(text, number.end()):
                    candidates.setdefault(text[match.end() :].strip(), int(number[1]))
        for name in documents:
            folder, matched_name, rest = text.partition(name)
            if matched_name and " " not in folder and rest[:1] in (":", "-"):
                candidates.setdefault(rest[1:].strip(), None)
    return candidates

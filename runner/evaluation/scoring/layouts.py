"""Recovers lines of code from tool output, which may add line numbers, paths, markup or JSON escapes."""

import html
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, compress

import regex as re

from runner.models.tokenizers.truncation import LONG_LINE

# Further into a line than this, a number or a path is part of the code.
_MAX_PREFIX_LENGTH = 400
_GUTTER_MARKER = re.compile(r"[>|│+]\s*")
# `12: `, `12\t`, `12 | `, `L12→`, `a.py:12:`, `a.py-12-`, `a.py:12:5:`, `a.py=12=`, `12. `, `[12] `
_LINE_NUMBER = re.compile(r"(?:^\[?|(?<=[:=-]))L?(\d{1,9})")
_SEPARATORS = [re.compile(separator) for separator in (r"\s|$", r" *[:|→│=-]", r":\d+:", r"[.\]](?:\s|$)")]
_BRACKETED_NUMBER = re.compile(r"\[\d+\](?: |$)")
_COLOURS = re.compile(r"\x1b\[[\d;]*[mK]")
_JSON_AFTER_PROSE = re.compile(r'[\w ,.()]{1,200}: \[?\{"')
_XML_TAGS = re.compile(r"^(?:<\w[^<>]*>|<!\[CDATA\[)+|(?:</[\w-]+>|\]\]>)+$")
_CTAGS_PATTERN = re.compile(r'\t/\^(.*)\$/;"')
# The last string of a truncated reply has no closing quote.
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)(?:"|\\?$)')
# A parser's node for a definition starts after these words.
_EXPORT = re.compile(r"export\s+(?:default\s+)?(?:declare\s+)?(?=\w)")
# `...`, `⋮`, `# ... 12 more lines`, `[cut to fit]`, `<omitted>`
_ELISION = re.compile(
    r"[\W\d]*(?:\.{3}|[…⋮⋯])(?:\W*$|\s)|[#/(\[<].*\b(?:omitted|elided|truncated|hidden|cut|more lines)\b"
)
_ESCAPED_LINE = re.compile(r"(?:[^\\]++|\\[^n])*+(?:\\n)?")


@dataclass(frozen=True)
class TextLines:
    """The non-blank lines of a delivered text. The lists are parallel."""

    stripped: list[str]
    indented: list[str]
    # The offset in the text at which each line ends, and the least cut that keeps all of it.
    offsets: list[int]
    ends: list[int]


def split_lines(text: str, is_source: Callable[[str], bool]) -> TextLines:
    """Decodes the strings of a JSON reply into lines, unless the JSON is itself a line of source."""
    if "\x1b" not in text and not _may_hold_json(text):
        return _split_plain_lines(text)
    lines = TextLines([], [], [], [])
    line_start = 0
    in_json = False
    for line in text.split("\n"):
        # The JSON may follow prose, or the reply to an earlier call.
        if not in_json:
            first_character = line[:1] if lines.stripped else line.lstrip()[:1]
            in_json = first_character in ("{", "[") and not _BRACKETED_NUMBER.match(line)
        line_length = len(line) + 1
        is_json = '"' in line and (line.lstrip()[0] in '{["' if in_json else _JSON_AFTER_PROSE.match(line))
        if is_json and not is_source(line.strip()):
            parts: Iterable[tuple[str, int]] = _json_string_lines(line)
        else:
            parts = [(_COLOURS.sub("", line) if "\x1b" in line else line, line_length)]
        for part, part_end in parts:
            if stripped := part.strip():
                # Truncation splits only long lines, so the parts of a short line all end where it does.
                end = part_end if len(line) > LONG_LINE else line_length
                lines.stripped.append(stripped)
                lines.indented.append(part)
                lines.offsets.append(line_start + part_end)
                lines.ends.append(min(line_start + end, len(text)))
        line_start += line_length
    return lines


def _may_hold_json(text: str) -> bool:
    return '{"' in text or text.lstrip().startswith(("{", "[")) or "\n{" in text or "\n[" in text


def _split_plain_lines(text: str) -> TextLines:
    """Most texts are plain, and splitting them needs no loop in Python."""
    lines = text.split("\n")
    stripped = list(map(str.strip, lines))
    offsets = list(compress(accumulate([len(line) + 1 for line in lines]), stripped))
    ends = [*offsets[:-1], min(offsets[-1], len(text))] if offsets else []
    return TextLines(list(filter(None, stripped)), list(compress(lines, stripped)), offsets, ends)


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
            if matched_name and " " not in folder and rest[:1] in (":", "-", "="):
                candidates.setdefault(rest[1:].strip(), None)
    if "export" in line:
        for text, printed_number in list(candidates.items()):
            candidates.setdefault(without_export(text), printed_number)
    return candidates


def without_export(text: str) -> str:
    match = _EXPORT.match(text)
    return text[match.end() :] if match else text


def is_elision(line: str) -> bool:
    """Whether an output line says that code was left out here."""
    return _ELISION.match(line) is not None


def indentation(line: str, code: str) -> tuple[int, int] | None:
    """Returns the width of the space in front of the code that an output line shows, and the code's column.

    The first suits a prefix whose width varies, as in `9:` and `10:`. The second suits a padded one.
    """
    for text in (line, html.unescape(line)):
        if (start := text.rfind(code)) >= 0:
            prefix = text[:start]
            return len(prefix[len(prefix.rstrip()) :].expandtabs()), len(prefix.expandtabs())
    return None

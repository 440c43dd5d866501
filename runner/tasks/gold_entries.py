"""Reads gold entries and checks them against the corpus, so a wrong path is an error, not a miss."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from runner.corpora.catalogs.catalog import Catalog
from runner.corpora.paths import document_id, is_absolute, normalise
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, nearest, unknown
from runner.evaluation.items import Gold
from runner.io.spreadsheet import parse_whole_number
from runner.io.text import clean

_FIELDS = ("path", "start_line", "end_line", "grade")
_SPAN_FIELDS = {
    **dict.fromkeys(
        ("startline", "linestart", "firstline", "fromline", "linefrom", "beginline"), "start_line"
    ),
    **dict.fromkeys(("endline", "lineend", "lastline", "toline", "lineto"), "end_line"),
}
_SPAN = re.compile(r"(.+?)(?::|#L)\s*L?([0-9]{1,9})(?:\s*[-\u2013]\s*L?([0-9]{1,9}))?")


def field_name(name: object) -> str:
    """Lower-cases a field's name, and turns spellings such as `Start Line` into `start_line`."""
    text = str(name).strip().lower()
    return _SPAN_FIELDS.get(re.sub(r"[\W_]", "", text), text)


@dataclass(frozen=True)
class GoldReader:
    snapshot: Snapshot
    # The folder in the user's paths that corresponds to the corpus root.
    root: str | None

    def read(self, entry: object) -> Gold:
        if isinstance(entry, dict):
            fields = {field_name(name): value for name, value in entry.items() if value is not None}
            return self._read_fields(fields)
        text = _read_path(entry)
        span = _SPAN.fullmatch(text)
        # An id may itself end in what looks like a line number.
        if span is None or self._find_document(text):
            return Gold(self._require_document(text))
        path, start, end = span.groups()
        return self._checked_span(path, int(start), int(end or start), grade=1)

    def is_in_corpus(self, path: str) -> bool:
        """Tools have more names than their ids, so for a catalog only `read` can tell."""
        return bool(self.snapshot.catalog or self._find_document(_read_path(path)))

    def _read_fields(self, fields: dict[str, object]) -> Gold:
        unknown_field = next((name for name in fields if name not in _FIELDS), None)
        if unknown_field is not None:
            raise InputError(unknown("field of gold", unknown_field, _FIELDS))
        path = _read_path(fields.get("path"))
        grade = _read_number("grade", fields.get("grade", 1))
        if "start_line" not in fields and "end_line" not in fields:
            return Gold(self._require_document(path), grade=grade)
        if "start_line" not in fields:
            raise InputError("it has an end_line, but start_line is empty; give it as a whole number too")
        start = _read_number("start_line", fields["start_line"])
        end = _read_number("end_line", fields.get("end_line", start))
        return self._checked_span(path, start, end, grade)

    def _checked_span(self, path: str, start: int, end: int, grade: int) -> Gold:
        document = self._require_document(path)
        line_count = len(self.snapshot.corpus[document].lines)
        if not 1 <= start <= end <= line_count:
            raise InputError(f"gold {path}:{start}-{end} is not a span of {document}'s {line_count} lines")
        return Gold(document, start, end, grade)

    def _require_document(self, path: str) -> str:
        """Returns the id of the document at `path`, or raises an error that suggests the nearest one."""
        if document := self._find_document(path):
            return document
        if self.snapshot.catalog:
            return _require_tool(path, self.snapshot.catalog)
        problem = f"gold {path!r} is not in the corpus; did you mean"
        if longest_match := next(self._suffix_matches(path), None):
            folder, document = longest_match
            raise InputError(f"{problem} {document!r}? If so, add task.root={folder}")
        normalised = normalise(path)
        all_ids = [document.id for document in self.snapshot.corpus]
        file_name = posixpath.basename(normalised)
        same_file_name = [other for other in all_ids if posixpath.basename(other) == file_name]
        raise InputError(f"{problem} {nearest(normalised, same_file_name or all_ids)!r}?")

    def _find_document(self, path: str) -> str | None:
        # An id in a TREC file cannot contain a space, so it may be written as %20.
        if document := document_id(path, self.snapshot) or document_id(unquote(path), self.snapshot):
            return document
        if self.root is not None:
            for folder, document in self._suffix_matches(path):
                if folder.lower() == normalise(self.root).lower():
                    return document
            return None
        if not self.snapshot.root or not is_absolute(path):
            return None
        # The path may come from another machine, where the corpus folder is elsewhere but has the same name.
        root_name = self.snapshot.root.resolve().name
        matches = [
            document
            for folder, document in self._suffix_matches(path)
            if posixpath.basename(folder) == root_name
        ]
        return matches[0] if len(matches) == 1 else None

    def _suffix_matches(self, path: str) -> Iterator[tuple[str, str]]:
        """Yields each way to split the path into a folder and a document id, longest id first."""
        normalised = normalise(path)
        for index, character in enumerate(normalised):
            if character == "/" and normalised[index + 1 :] in self.snapshot.corpus:
                yield normalised[:index] or "/", normalised[index + 1 :]


def _require_tool(name: str, catalog: Catalog) -> str:
    """Returns a tool's id. It accepts `name` or `server/name`, whether or not the id includes the server."""
    matches = [
        tool_id
        for tool_id, tool in catalog.tools.items()
        if name in (tool.schema.name, f"{tool.namespace}/{tool.schema.name}")
    ]
    if len(matches) > 1:
        raise InputError(
            f"gold {name!r} names several tools: {', '.join(matches[:10])}; use one of these ids"
        )
    if not matches:
        raise InputError(
            f"gold {name!r} is not in the corpus; did you mean {nearest(name, catalog.tools)!r}?"
        )
    return matches[0]


def _read_path(entry: object) -> str:
    if entry is None:
        raise InputError("an entry of gold has no path; write a path or path:first-last")
    if isinstance(entry, bool) or not isinstance(entry, str | int):
        raise InputError(f"gold must be a path or path:first-last, not {entry!r}")
    # Windows' "Copy as path" adds the quotes.
    return clean(str(entry)).strip().strip('"')


def _read_number(name: str, value: object) -> int:
    number = parse_whole_number(str(value))
    if number is None or number < 1:
        raise InputError(f"{name} must be a whole number, 1 or more, not {value!r:.60}")
    return number

"""Reads one entry of a user's gold, and holds it to the corpus: a wrong path is never a silent miss."""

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
from runner.io.text import clean

_FIELDS = ("path", "start_line", "end_line", "grade")
_SPAN = re.compile(r"(.+?)(?::|#L)\s*L?([0-9]{1,9})(?:\s*[-\u2013]\s*L?([0-9]{1,9}))?")


@dataclass(frozen=True)
class GoldReader:
    snapshot: Snapshot
    # The folder in the user's paths that stands for the corpus root.
    root: str | None

    def read(self, entry: object) -> Gold:
        if isinstance(entry, dict):
            return self._from_fields(
                {str(name).strip().lower(): v for name, v in entry.items() if v is not None}
            )
        text = _text(entry)
        span = _SPAN.fullmatch(text)
        # An id may itself end in what looks like a line number.
        if span is None or self._find(text):
            return Gold(self._document(text))
        return self._span(span[1], int(span[2]), int(span[3] or span[2]), 1)

    def _from_fields(self, fields: dict[str, object]) -> Gold:
        if stray := next((name for name in fields if name not in _FIELDS), None):
            raise InputError(unknown("field of gold", stray, _FIELDS))
        path, grade = _text(fields.get("path")), _number(fields.get("grade", 1))
        if not fields.keys() & {"start_line", "end_line"}:
            return Gold(self._document(path), grade=grade)
        start = _number(fields.get("start_line"))
        return self._span(path, start, _number(fields.get("end_line", start)), grade)

    def _span(self, path: str, start: int, end: int, grade: int) -> Gold:
        document = self._document(path)
        length = len(self.snapshot.corpus[document].lines)
        if not 1 <= start <= end <= length:
            raise InputError(f"gold {path}:{start}-{end} is not a span of {document}'s {length} lines")
        return Gold(document, start, end, grade)

    def _document(self, path: str) -> str:
        if found := self._find(path):
            return found
        if catalog := self.snapshot.catalog:
            return _tool(path, catalog)
        problem = f"gold {path!r} is not in the corpus; did you mean"
        if ending := next(self._endings(path), None):
            raise InputError(f"{problem} {ending[1]!r}? If so, add task.root={ending[0]}")
        names, name = [document.id for document in self.snapshot.corpus], normalise(path)
        namesakes = [other for other in names if posixpath.basename(other) == posixpath.basename(name)]
        raise InputError(f"{problem} {nearest(name, namesakes or names)!r}?")

    def _find(self, path: str) -> str | None:
        # TREC files cannot hold a space in an id, so it may be written %20.
        if found := document_id(path, self.snapshot) or document_id(unquote(path), self.snapshot):
            return found
        if self.root is not None:
            return next(
                (d for folder, d in self._endings(path) if folder.lower() == normalise(self.root).lower()),
                None,
            )
        # On another machine the same folder lies elsewhere, but keeps its name.
        name = self.snapshot.root.resolve().name if self.snapshot.root and is_absolute(path) else None
        matches = [document for folder, document in self._endings(path) if posixpath.basename(folder) == name]
        return matches[0] if len(matches) == 1 else None

    def _endings(self, path: str) -> Iterator[tuple[str, str]]:
        """Each way to split the path into a folder and a document, the longest document first."""
        name = normalise(path)
        for at in (at for at, character in enumerate(name) if character == "/"):
            if name[at + 1 :] in self.snapshot.corpus:
                yield name[:at] or "/", name[at + 1 :]


def _tool(name: str, catalog: Catalog) -> str:
    """As `server/name`, whether or not its id needs the server."""
    named = [i for i, t in catalog.tools.items() if name in (t.schema.name, f"{t.namespace}/{t.schema.name}")]
    if len(named) > 1:
        raise InputError(f"gold {name!r} names several tools: {', '.join(named[:10])}")
    if not named:
        raise InputError(
            f"gold {name!r} is not in the corpus; did you mean {nearest(name, catalog.tools)!r}?"
        )
    return named[0]


def _text(entry: object) -> str:
    if isinstance(entry, bool) or not isinstance(entry, str | int):
        raise InputError(f"gold must be a path or path:first-last, not {entry!r}")
    # Windows' "Copy as path" adds the quotes.
    return clean(str(entry)).strip().strip('"')


def _number(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", str(value)):
        raise InputError(f"a line or grade must be a whole number from 1, not {value!r}")
    return int(float(str(value)))

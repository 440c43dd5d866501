"""The user's own questions."""

import posixpath
import re
from dataclasses import dataclass

from runner.corpora.paths import document_id, normalise
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, nearest
from runner.folders import existing_path
from runner.reading.records import Record, read_jsonl
from runner.reading.text import clean
from runner.tasks.items import Gold, Item, Questions

_SPAN = re.compile(r"(.+?)(?::|#L)\s*L?([0-9]{1,9})(?:\s*[-\u2013]\s*L?([0-9]{1,9}))?")


@dataclass(frozen=True)
class Labelled:
    path: str

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        items: dict[str, Item] = {}
        for number, record in enumerate(read_jsonl(existing_path("task.path", self.path)), 1):
            item = _item(record, f"q{number}", snapshot)
            if item.id in items:
                raise record.error(f"the id {item.id!r} is used twice")
            items[item.id] = item
        if not items:
            raise InputError(f"{self.path}: no questions")
        return Questions(list(items.values()), "labels")


def _item(record: Record, default_id: str, snapshot: Snapshot) -> Item:
    name = (record.text("id") or "").strip() or default_id
    query, gold = (record.text("query") or "").strip(), record.fields.get("gold")
    if not query or gold is None:
        missing = "gold" if query else "query"
        raise record.error(f"item {name!r} has no {missing!r} (its fields: {', '.join(record.fields)})")
    entries = gold if isinstance(gold, list) else [gold]
    golds = dict.fromkeys(_gold(entry, name, record, snapshot) for entry in entries)
    tags = record.fields.get("tags") or {}
    if not isinstance(tags, dict):
        raise record.error(f"item {name!r}: 'tags' must map names to values")
    texts = {clean(key): clean(str(v).lower() if isinstance(v, bool) else str(v)) for key, v in tags.items()}
    return Item(name, query, tuple(golds), (record.text("cluster") or "").strip() or name, texts)


def _gold(entry: object, item: str, record: Record, snapshot: Snapshot) -> Gold:
    if isinstance(entry, bool) or not isinstance(entry, str | int):
        raise record.error(f"item {item!r}: gold must be a path or path:first-last, not {entry!r}")
    text = clean(str(entry)).strip()
    # An id may itself end in what looks like a line number.
    if whole := document_id(text, snapshot):
        return Gold(whole)
    span = _SPAN.fullmatch(text)
    path = span[1] if span else text
    document = document_id(path, snapshot)
    if span is None or document is None:
        close = _nearest_document(path, snapshot)
        raise record.error(f"item {item!r}: gold {path!r} is not in the corpus; did you mean {close!r}?")
    start, end, length = int(span[2]), int(span[3] or span[2]), len(snapshot.corpus[document].lines)
    if not 1 <= start <= end <= length:
        raise record.error(f"item {item!r}: gold {text!r} is not a span of {document}'s {length} lines")
    return Gold(document, start, end)


def _nearest_document(path: str, snapshot: Snapshot) -> str | None:
    path = normalise(path)
    names = [document.id for document in snapshot.corpus]
    namesakes = [name for name in names if posixpath.basename(name) == posixpath.basename(path)]
    return nearest(path, namesakes or names)

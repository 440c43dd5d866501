"""The user's own questions."""

import unicodedata
from dataclasses import dataclass, replace

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.folders import existing_path
from runner.io.records import Record
from runner.io.text import clean
from runner.tasks import scorecards
from runner.tasks.gold_entries import GoldReader
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.question_files import read_questions
from runner.tasks.task import Task


@dataclass(frozen=True)
class Labelled(Task):
    loop = RANK_LOOP
    metrics = (*RANKING, *EVIDENCE, *REPLY, "update_ms")
    scorecard = scorecards.RETRIEVAL

    path: str
    topics: str | None = None
    split: str = "test"
    root: str | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        path = existing_path("task.path", self.path)
        topics = None if self.topics is None else existing_path("task.topics", self.topics)
        reader = GoldReader(snapshot, self.root)
        items: dict[str, Item] = {}
        # The same question asked twice is no second observation.
        firsts: dict[str, Item] = {}
        for number, record in enumerate(read_questions(path, topics, self.split), 1):
            item = _item(record, f"q{number}", reader)
            if (
                snapshot.catalog
                and item.gold
                and (namespace := snapshot.catalog.tools[item.gold[0].document].namespace)
            ):
                item = replace(item, tags={"namespace": namespace, **item.tags})
            if item.id in items:
                raise record.error(f"the id {item.id!r} is used twice")
            first = firsts.setdefault(item.query, item)
            items[item.id] = item if record.text("cluster") else replace(item, cluster=first.cluster)
        if not items:
            raise InputError(f"{self.path}: no questions")
        repeats = [item.id for item in items.values() if firsts[item.query].id != item.id]
        note = f"items that repeat an earlier query are scored apart, not merged: {', '.join(repeats[:5])}"
        return Dataset(
            list(items.values()), "labels", [note + ", ..." * (len(repeats) > 5)] if repeats else []
        )


def _typed(value: object) -> str:
    """The same text however it was typed or pasted."""
    return unicodedata.normalize("NFC", clean(str(value))).replace("\xa0", " ").strip()


def _tidy(value: object) -> str:
    # Spreadsheets write TRUE for true.
    text = _typed(value)
    return text.lower() if text in ("TRUE", "FALSE", "True", "False") else text


def _item(record: Record, default_id: str, reader: GoldReader) -> Item:
    name = _tidy(record.text("id") or "") or default_id
    query, gold = _typed(record.text("query") or ""), record.fields.get("gold")
    if not query or gold is None:
        given = ", ".join(field for field, value in record.fields.items() if value)
        raise record.error(f"item {name!r} has no {'gold' if query else 'query'!r} (it has: {given})")
    try:
        golds = dict.fromkeys(map(reader.read, gold if isinstance(gold, list) else [gold]))
    except InputError as error:
        raise record.error(f"item {name!r}: {error}") from error
    tags = record.fields.get("tags") or {}
    if isinstance(tags, list):
        tags = dict.fromkeys(map(str, tags), True)
    if not isinstance(tags, dict):
        raise record.error(f"item {name!r}: 'tags' must map names to values")
    tags = {"date": record.fields.get("date"), **tags}
    texts = {_tidy(tag).lower(): _tidy(value) for tag, value in tags.items() if value not in (None, "")}
    return Item(name, query, tuple(golds), _tidy(record.text("cluster") or "") or name, texts)

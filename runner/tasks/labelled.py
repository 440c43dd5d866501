"""The labelled task: the user's own questions and gold, read from a file."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.folders import existing_path
from runner.io.records import Record
from runner.io.text import clean
from runner.io.trec import JudgedTopic
from runner.tasks import scorecards
from runner.tasks.gold_entries import GoldReader
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.question_files import read_questions
from runner.tasks.task import Task

log = logging.getLogger(__name__)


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
        # Items with the same query are not independent, so by default they share the first one's cluster.
        first_by_query: dict[str, Item] = {}
        records, notes = _without_missing_documents(list(read_questions(path, topics, self.split)), reader)
        for number, record in enumerate(records, 1):
            item = _with_namespace_tag(_read_item(record, f"q{number}", reader), snapshot)
            # In some BEIR datasets the queries are documents too, and a query must not find itself.
            is_beir = isinstance(record, JudgedTopic) and record.is_beir
            if is_beir and item.id in snapshot.corpus and item.id not in item.qrels:
                item = replace(item, ignored_document=item.id)
            if item.id in items:
                raise record.error(f"the id {item.id!r} is used twice; give each question its own id")
            first = first_by_query.setdefault(item.query, item)
            items[item.id] = item if record.text("cluster") else replace(item, cluster=first.cluster)
        if not items:
            raise InputError(f"{self.path}: no questions; each needs a 'query' and its 'gold'")
        repeated_ids = [item.id for item in items.values() if first_by_query[item.query].id != item.id]
        if repeated_ids:
            notes.append(_repeated_queries_note(repeated_ids))
        if count := sum(item.ignored_document is not None for item in items.values()):
            notes.append(
                f"queries whose hit on the document with their own id is dropped, as in BEIR: {count:,}"
            )
        return Dataset(list(items.values()), "labels", notes)


def _without_missing_documents(records: list[Record], reader: GoldReader) -> tuple[list[Record], list[str]]:
    """Published collections judge some documents that their corpus lacks, and a user cannot correct that."""
    kept = []
    missing = []
    for record in records:
        if not isinstance(record, JudgedTopic) or not record.fields["gold"]:
            kept.append(record)
            continue
        gold = []
        for entry in record.fields["gold"]:
            if reader.is_in_corpus(entry["path"]):
                gold.append(entry)
            else:
                missing.append((record, entry))
        if gold:
            kept.append(replace(record, fields={**record.fields, "gold": gold}))
    # If no judged document is there, the corpus is the wrong one, and reading the first item says so.
    if not missing or not any(record.fields["gold"] for record in kept):
        return records, []
    record, entry = missing[0]
    note = (
        f"relevant documents left out because the corpus lacks them: {len(missing):,},"
        f" such as {entry['path']!r} for query {record.fields['id']!r};"
        f" queries left out because they have no other: {len(records) - len(kept):,}"
    )
    log.warning("%s: %s", record.place, note)
    return kept, [note]


def _with_namespace_tag(item: Item, snapshot: Snapshot) -> Item:
    """If the corpus is a tool catalog, tags the item with the namespace of its first gold tool."""
    if not snapshot.catalog or not item.gold:
        return item
    namespace = snapshot.catalog.tools[item.gold[0].document].namespace
    if not namespace:
        return item
    return replace(item, tags={"namespace": namespace, **item.tags})


def _repeated_queries_note(item_ids: Sequence[str]) -> str:
    examples = ", ".join(item_ids[:5])
    if len(item_ids) > 5:
        examples += ", ..."
    return f"items that repeat an earlier query are scored apart, not merged: {examples}"


def _normalise_text(value: object) -> str:
    """Removes the differences that come from how the text was typed or pasted."""
    return unicodedata.normalize("NFC", clean(str(value))).replace("\xa0", " ").strip()


def _normalise_label(value: object) -> str:
    """Normalises an id, a cluster or a tag. Spreadsheets write TRUE for true."""
    text = _normalise_text(value)
    return text.lower() if text in ("TRUE", "FALSE", "True", "False") else text


def _read_item(record: Record, default_id: str, reader: GoldReader) -> Item:
    item_id = _normalise_label(record.text("id") or "") or default_id
    query = _normalise_text(record.text("query") or "")
    raw_gold = record.fields.get("gold")
    if not query or raw_gold is None:
        missing = "gold" if query else "query"
        raise record.error(f"item {item_id!r} has no {missing!r} (it has: {record.filled_names()})")
    entries = raw_gold if isinstance(raw_gold, list) else [raw_gold]
    try:
        gold = tuple(dict.fromkeys(reader.read(entry) for entry in entries))
    except InputError as error:
        raise record.error(f"item {item_id!r}: {error}") from error
    tags = _read_tags(record, item_id)
    cluster = _normalise_label(record.text("cluster") or "") or item_id
    return Item(item_id, query, gold, cluster, tags)


def _read_tags(record: Record, item_id: str) -> dict[str, str]:
    tags = record.fields.get("tags") or {}
    if isinstance(tags, list):
        tags = {str(name): True for name in tags}
    if not isinstance(tags, dict):
        raise record.error(f"item {item_id!r}: 'tags' must map names to values, not {tags!r:.60}")
    tags = {"date": record.fields.get("date"), **tags}
    return {
        _normalise_label(name).lower(): _normalise_label(value)
        for name, value in tags.items()
        if value not in (None, "")
    }

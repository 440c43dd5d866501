"""Finds the format of a user's questions, and reads each into a record with `query` and `gold`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from runner.errors import InputError
from runner.io.records import Record, read_json, read_yaml_records
from runner.io.spreadsheet import read_csv
from runner.io.text import read_text
from runner.io.trec import read_beir, read_judged

_FIELDS = ("id", "query", "gold", "cluster", "tags")
_SPAN_COLUMNS = ("start_line", "end_line")
_QRELS_LINE = re.compile(r"\s*\S+[ \t]+(0|Q0)[ \t]+\S+[ \t]+-?\d+[ \t]*(\n|\Z)")


def read_questions(path: Path, topics: Path | None, split: str) -> Iterator[Record]:
    if path.is_dir():
        return _folder(path, topics, split)
    if topics is not None:
        return read_judged(path, topics)
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save the sheet as CSV")
    if ending in (".yaml", ".yml"):
        return read_yaml_records(path, "query")
    text = read_text(path)
    if ending in (".json", ".jsonl", ".ndjson") or (
        ending not in (".csv", ".tsv") and text.lstrip()[:1] in "[{"
    ):
        return map(_from_semble, read_json(path, "query"))
    if _QRELS_LINE.match(text):
        return read_judged(path, _only(path.parent, "topics|queries", "task.topics"))
    return map(_from_cells, read_csv(path, ("query", "gold")))


def _folder(folder: Path, topics: Path | None, split: str) -> Iterator[Record]:
    if (folder / "queries.jsonl").is_file() and (folder / "qrels").is_dir():
        return read_beir(folder, split)
    qrels = _only(folder, "qrels", "task.path")
    return read_judged(qrels, topics or _only(folder, "topics|queries", "task.topics"))


def _only(folder: Path, word: str, setting: str) -> Path:
    found = [path for path in folder.glob("[!.]*") if path.is_file() and re.search(word, path.name.lower())]
    if len(found) != 1:
        kind = word.partition("|")[0]
        raise InputError(
            f"{folder} has {len(found)} files of TREC {kind}; name the right one with {setting}="
        )
    return found[0]


def _from_semble(record: Record) -> Record:
    """Semble's annotations call gold `relevant`. Their `secondary` files are not gold."""
    fields = record.fields
    if "gold" in fields or "relevant" not in fields:
        return record
    tags = {"category": fields["category"]} if "category" in fields else {}
    return replace(record, fields={"tags": tags, **fields, "gold": fields["relevant"]})


def _from_cells(record: Record) -> Record:
    """Any other column is a tag."""
    fields = record.fields
    others = {name: cell for name, cell in fields.items() if name not in (*_FIELDS, *_SPAN_COLUMNS)}
    tags = _tags(record) | {re.sub(r"^tags?[.:]\s*", "", name): cell for name, cell in others.items()}
    gold: list[object] = [entry for entry in re.split(r"[|\n]", fields.get("gold", "")) if entry.strip()]
    if span := {name: fields[name] for name in _SPAN_COLUMNS if name in fields}:
        if len(gold) > 1:
            raise record.error("start_line cannot apply to several golds; write each as path:first-last")
        gold = [{"path": path, **span} for path in gold]
    return replace(record, fields={**fields, "tags": tags, "gold": gold or None})


def _tags(record: Record) -> dict[str, object]:
    """JSON, or `kind=intent|area=auth`. A bare word is a tag that is true."""
    cell = record.fields.get("tags", "")
    if cell.startswith("{"):
        try:
            return dict(json.loads(cell))
        except (ValueError, RecursionError) as error:
            raise record.error(f"'tags' is not valid JSON: {cell[:80]!r}") from error
    pairs = (entry.partition("=") for entry in cell.split("|") if entry.strip())
    return {name.strip(): value.strip() if equals else True for name, equals, value in pairs}

"""Detects the format of a file of questions, and reads each into a record with `query` and `gold`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from runner.errors import InputError
from runner.io.records import Record, read_json, read_yaml_records
from runner.io.spreadsheet import read_csv
from runner.io.text import read_text
from runner.io.trec import read_beir, read_judged
from runner.tasks.gold_entries import field_name

_FIELDS = ("id", "query", "gold", "cluster", "tags")
_TABLE_SUFFIXES = (".csv", ".tsv")
_SPAN_COLUMNS = ("start_line", "end_line")
_QRELS_LINE = re.compile(r"\s*\S+[ \t]+(0|Q0)[ \t]+\S+[ \t]+-?\d+[ \t]*(\n|\Z)")


def read_questions(path: Path, topics: Path | None, split: str) -> Iterator[Record]:
    if path.is_dir():
        return _read_folder(path, topics, split)
    if topics is not None:
        return read_judged(path, topics)
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: {suffix} files are not supported; save the sheet as CSV")
    if suffix in (".yaml", ".yml"):
        return map(_with_span, read_yaml_records(path, "query"))
    text = read_text(path, limit_lines=suffix in _TABLE_SUFFIXES)
    if _is_json(suffix, text):
        return map(_with_span, map(_convert_semble_record, read_json(path, "query")))
    if _QRELS_LINE.match(text):
        return read_judged(path, _find_topics_file(path.parent))
    return map(_convert_csv_row, read_csv(path, ("query", "gold")))


def _is_json(suffix: str, text: str) -> bool:
    if suffix in (".json", ".jsonl", ".ndjson"):
        return True
    if suffix in _TABLE_SUFFIXES:
        return False
    return text.lstrip()[:1] in ("[", "{", "")


def _read_folder(folder: Path, topics: Path | None, split: str) -> Iterator[Record]:
    """Reads a BEIR dataset, or a pair of TREC qrels and topics files."""
    if (folder / "queries.jsonl").is_file() and (folder / "qrels").is_dir():
        return read_beir(folder, split)
    qrels = _find_trec_file(folder, ("qrels",), "task.path")
    return read_judged(qrels, topics or _find_topics_file(folder))


def _find_topics_file(folder: Path) -> Path:
    return _find_trec_file(folder, ("topics", "queries"), "task.topics")


def _find_trec_file(folder: Path, keywords: Sequence[str], setting: str) -> Path:
    """Returns the one file in the folder whose name contains any of the keywords."""
    matches = [
        path
        for path in folder.glob("[!.]*")
        if path.is_file() and any(keyword in path.name.lower() for keyword in keywords)
    ]
    if len(matches) != 1:
        raise InputError(
            f"{folder} has {len(matches)} TREC {keywords[0]} files; name the one to use with {setting}="
        )
    return matches[0]


def _convert_semble_record(record: Record) -> Record:
    """Semble's annotations call the gold `relevant`. Their `secondary` files are not gold."""
    fields = record.fields
    if "gold" in fields or "relevant" not in fields:
        return record
    tags = {"category": fields["category"]} if "category" in fields else {}
    return replace(record, fields={"tags": tags, **fields, "gold": fields["relevant"]})


def _convert_csv_row(record: Record) -> Record:
    """Splits the gold cell into entries, and turns every unknown column into a tag."""
    fields = record.fields
    tags = _parse_tags_cell(record)
    for column, cell in fields.items():
        if column not in _FIELDS and field_name(column) not in _SPAN_COLUMNS:
            tags[re.sub(r"^tags?[.:]\s*", "", column)] = cell
    gold: list[object] = [entry for entry in re.split(r"[|\n]", fields.get("gold", "")) if entry.strip()]
    return _with_span(replace(record, fields={**fields, "tags": tags or None, "gold": gold or None}))


def _with_span(record: Record) -> Record:
    """Gives a question's only gold path the lines that are in fields of their own."""
    span = {}
    for name, value in record.fields.items():
        field = field_name(name)
        if field in _SPAN_COLUMNS and value not in (None, ""):
            if field in span:
                raise record.error(f"{field} is given twice, once as {name!r}; keep one")
            span[field] = value
    gold = record.fields.get("gold")
    paths = gold if isinstance(gold, list) else [gold]
    if not span or not gold or any(isinstance(path, dict) for path in paths):
        return record
    if len(paths) > 1:
        raise record.error("start_line cannot apply to several gold paths; write each as path:first-last")
    return replace(record, fields={**record.fields, "gold": [{"path": paths[0], **span}]})


def _parse_tags_cell(record: Record) -> dict[str, object]:
    """Parses JSON, or the form `kind=intent|area=auth`. A name without a value is a tag set to true."""
    cell = record.fields.get("tags", "")
    if cell.startswith("{"):
        try:
            return dict(json.loads(cell))
        except (ValueError, RecursionError) as error:
            raise record.error(f"'tags' is not valid JSON: {cell[:80]!r}") from error
    tags: dict[str, object] = {}
    for entry in cell.split("|"):
        if entry.strip():
            name, equals, value = entry.partition("=")
            tags[name.strip()] = value.strip() if equals else True
    return tags

"""Reads test collections: TREC qrels with their topics, and BEIR folders."""

import csv
import html
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError, unknown
from runner.io.records import Record, read_json
from runner.io.spreadsheet import NoHeader, parse_whole_number, read_csv
from runner.io.text import read_text

_TOPIC = re.compile(r"<(top|topic)\b([^>]*)>(.*?)</\1>", re.DOTALL | re.IGNORECASE)
_NUMBER = re.compile(r"""<num>\s*(?:Number:)?\s*([^\s<]+)|number=["']([^"']+)""", re.IGNORECASE)
# TREC's tags are not closed, and a query may hold `<` itself.
_TAG_NAMES = "num|dom|title|query|question|desc|description|smry|narr|narrative|con|fac|def|subtopic"
_TAG = rf"</?(?:{_TAG_NAMES})(?:>| \w+=)"
# In order of preference: a topic's title, then its description.
_QUERY_PATTERNS = [
    re.compile(rf"<(?:{tags})>\s*+(?:Topic:|Description:)?\s*+((?:(?!{_TAG}).)+)", re.IGNORECASE | re.DOTALL)
    for tags in ("title|query", "desc|description")
]
_BEIR_COLUMNS = ("query-id", "corpus-id", "score")
_HEADER_CHARACTERS = 1 << 12
# A spreadsheet's row: an id that is quoted, or that a comma or semicolon follows.
_SAVED_ROW = re.compile(r'"[^"]+"([\t,;])|[\w.-]+([,;])[^\t]*$')
_ESCAPED_CELL = re.compile(r'"(?:[^"]*"")+[^"]*"')
_GRADE_HEADERS = ("score", "relevance", "rel", "grade")

# A topic's location, id and query, before they are checked.
_RawTopic = tuple[str, str | None, str | None]


@dataclass(frozen=True)
class JudgedTopic(Record):
    """A question of a test collection. Its gold is a list of `{"path", "grade"}`."""

    is_beir: bool = False


def read_beir(folder: Path, split: str) -> Iterator[Record]:
    splits = {path.stem: path for path in folder.glob("qrels/*.tsv")}
    if split not in splits:
        raise InputError(f"task.split: {unknown(f'qrels file in {folder}', split, splits)}")
    return read_judged(splits[split], folder / "queries.jsonl", is_beir=True)


def read_judged(qrels: Path, topics: Path, is_beir: bool = False) -> Iterator[Record]:
    """Yields a question for each topic that has judgments. Grades of 0 and below mean not relevant."""
    queries = _read_topics(topics)
    places: dict[str, str] = {}
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for place, topic, document, grade in _read_judgments(qrels):
        places.setdefault(topic, place)
        if grades[topic].setdefault(document, grade) != grade:
            raise InputError(f"{place}: {document!r} has two grades for topic {topic!r}; keep one")
    for topic, topic_grades in grades.items():
        # TREC's older topics are numbered 051 where their qrels say 51.
        query = queries.get(topic) or queries.get(topic.zfill(3))
        if query is None:
            raise InputError(f"{places[topic]}: {unknown(f'topic in {topics.name}:', topic, queries)}")
        gold = [{"path": document, "grade": grade} for document, grade in topic_grades.items() if grade > 0]
        yield JudgedTopic(places[topic], {"id": topic, "query": query, "gold": gold}, is_beir)


def _read_judgments(path: Path) -> Iterator[tuple[str, str, str, int]]:
    text = read_text(path, limit_lines=True)
    if all(column in text[:_HEADER_CHARACTERS].lower() for column in _BEIR_COLUMNS):
        # Columns that spaces separate are read below.
        with suppress(NoHeader):
            yield from _read_beir_judgments(path)
            return
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise InputError(f"{path}: the file is empty; expected a topic, a document and a grade on each line")
    for number, line in lines:
        place = f"{path}, line {number}"
        fields = _split_qrels_line(line)
        grade = _parse_grade(fields[-1])
        is_first_line = number == lines[0][0]
        if is_first_line and fields[-1].lower() in _GRADE_HEADERS:
            continue
        if grade is None or len(fields) not in (3, 4):
            raise InputError(
                f"{place}: expected a topic, a document and a whole-number grade, found {line[:80]!r}"
            )
        yield place, fields[0], fields[-2], grade


def _read_beir_judgments(path: Path) -> Iterator[tuple[str, str, str, int]]:
    """BEIR's qrels are a table with a header, and BEIR itself reads them as CSV."""
    for row in read_csv(path, _BEIR_COLUMNS):
        topic, document, score = (row.fields.get(column, "") for column in _BEIR_COLUMNS)
        if blank := next((column for column in _BEIR_COLUMNS if column not in row.fields), None):
            raise row.error(f"{blank} is blank; fill it in, or remove the row")
        grade = _parse_grade(score)
        if grade is None:
            raise row.error(f"score must be a whole number, not {score[:40]!r}")
        yield row.place, topic, document, grade


def _parse_grade(text: str) -> int | None:
    # No grade is a thousand, so 1.000 is 1.
    return parse_whole_number(text.removesuffix(".000"))


def _split_qrels_line(line: str) -> list[str]:
    """Splits on tabs where that fits, so that a document id may contain spaces."""
    tab_fields = [field.strip() for field in line.strip().split("\t")]
    words = line.split()
    is_trec_layout = len(words) == 4 and words[1] in ("0", "Q0")
    if is_trec_layout or len(tab_fields) not in (3, 4):
        return words
    return tab_fields


def _read_topics(path: Path) -> Mapping[str, str]:
    topics: dict[str, str] = {}
    for place, topic_id, query in _parse_topics(path):
        if not topic_id or not query:
            raise InputError(f"{place}: a topic needs an id and a query")
        if topics.setdefault(topic_id, query) != query:
            raise InputError(f"{place}: the topic id {topic_id!r} is used twice")
    if not topics:
        raise InputError(f"{path}: no topics; each needs an id and a query")
    return topics


def _parse_topics(path: Path) -> Iterator[_RawTopic]:
    text = read_text(path)
    if path.suffix.lower() in (".json", ".jsonl") or text.lstrip().startswith("{"):
        for record in read_json(path, "text", "query", "title"):
            yield record.place, record.text("_id", "id", "query_id"), record.text("text", "query", "title")
    elif _TOPIC.search(text):
        yield from _parse_markup_topics(path, text)
    else:
        yield from _parse_line_topics(path, text)


def _parse_markup_topics(path: Path, text: str) -> Iterator[_RawTopic]:
    for topic in _TOPIC.finditer(text):
        line = text.count("\n", 0, topic.start()) + 1
        topic_id = None
        if number := _NUMBER.search(topic[0]):
            topic_id = number[1] or number[2]
        yield f"{path}, line {line}", topic_id, _find_query(topic[3])


def _find_query(markup: str) -> str:
    for pattern in _QUERY_PATTERNS:
        if match := pattern.search(markup):
            return " ".join(html.unescape(match[1]).split())
    return ""


def _parse_line_topics(path: Path, text: str) -> Iterator[_RawTopic]:
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        if not content:
            continue
        place = f"{path}, line {number}"
        if line.startswith("\t") and "\t" not in content:
            raise InputError(f"{place}: a topic needs an id and a query, and the id is blank")
        try:
            topic_id, *rest = _split_topic_line(content)
        except csv.Error as error:
            raise InputError(f"{place}: a quote is not closed, or has text after it ({error})") from error
        if len(rest) > 1:
            raise InputError(f"{place}: expected an id and a query, found more columns")
        yield place, topic_id.strip(), "".join(rest).strip()


def _split_topic_line(line: str) -> list[str]:
    if row := _SAVED_ROW.match(line):
        return next(csv.reader([line], delimiter=row[1] or row[2], strict=True))
    if "\t" not in line:
        return re.split(r"[:\s]", line, maxsplit=1)
    # Quotes around a query are part of it, unless doubled quotes inside show that a spreadsheet added them.
    return [
        cell[1:-1].replace('""', '"') if _ESCAPED_CELL.fullmatch(cell) else cell for cell in line.split("\t")
    ]

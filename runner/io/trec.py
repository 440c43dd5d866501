"""Test collections: TREC qrels with their topics, and BEIR folders."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from runner.errors import InputError, unknown
from runner.io.records import Record, read_jsonl
from runner.io.text import read_text

_TOPIC = re.compile(r"<(top|topic)\b([^>]*)>(.*?)</\1>", re.DOTALL | re.IGNORECASE)
_NUMBER = re.compile(r"""<num>\s*(?:Number:)?\s*([^\s<]+)|number=["']([^"']+)""", re.IGNORECASE)
# TREC's tags are not closed, and a query may hold `<` itself.
_TAG_NAMES = "num|dom|title|query|question|desc|description|smry|narr|narrative|con|fac|def|subtopic"
_TAG = rf"</?(?:{_TAG_NAMES})(?:>| \w+=)"
# The short form of a topic, or else its description.
_QUERIES = [
    re.compile(rf"<(?:{tags})>\s*+(?:Topic:|Description:)?\s*+((?:(?!{_TAG}).)+)", re.IGNORECASE | re.DOTALL)
    for tags in ("title|query", "desc|description")
]
_GRADE = re.compile(r"(-?\d{1,6})(\.0*)?")


def read_beir(folder: Path, split: str) -> Iterator[Record]:
    splits = {path.stem: path for path in folder.glob("qrels/*.tsv")}
    if split not in splits:
        raise InputError(f"task.split: {unknown(f'qrels file in {folder}', split, splits)}")
    return read_judged(splits[split], folder / "queries.jsonl")


def read_judged(qrels: Path, topics: Path) -> Iterator[Record]:
    """A question for each topic that has judgments. Grades of 0 and below are not relevant."""
    queries = _read_topics(topics)
    places: dict[str, str] = {}
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for place, topic, document, grade in _judgments(qrels):
        places.setdefault(topic, place)
        if grades[topic].setdefault(document, grade) != grade:
            raise InputError(f"{place}: {document!r} has two grades for topic {topic!r}")
    for topic, judged in grades.items():
        # TREC's older topics are numbered 051 where their qrels say 51.
        query = queries.get(topic) or queries.get(topic.zfill(3))
        if query is None:
            raise InputError(f"{places[topic]}: {unknown(f'topic in {topics.name}:', topic, queries)}")
        gold = [{"path": document, "grade": grade} for document, grade in judged.items() if grade > 0]
        yield Record(places[topic], {"id": topic, "query": query, "gold": gold})


def _judgments(path: Path) -> Iterator[tuple[str, str, str, int]]:
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    for number, line in lines:
        place = f"{path}, line {number}"
        fields = [field.strip() for field in line.strip().split("\t")]
        if len(fields) not in (3, 4) or (len(line.split()) == 4 and line.split()[1] in ("0", "Q0")):
            fields = line.split()
        grade = _GRADE.fullmatch(fields[-1])
        if (
            grade is None
            and number == lines[0][0]
            and fields[-1].lower() in ("score", "relevance", "rel", "grade")
        ):
            continue
        if grade is None or len(fields) not in (3, 4):
            raise InputError(
                f"{place}: expected a topic, a document and a whole-number grade, found {line[:80]!r}"
            )
        yield place, fields[0], fields[-2], int(grade[1])


def _read_topics(path: Path) -> Mapping[str, str]:
    topics: dict[str, str] = {}
    for place, number, query in _topics(path):
        if not number or not query:
            raise InputError(f"{place}: a topic needs an id and a query")
        if topics.setdefault(number, query) != query:
            raise InputError(f"{place}: the topic id {number!r} is used twice")
    return topics


def _topics(path: Path) -> Iterator[tuple[str, str | None, str | None]]:
    text = read_text(path)
    if text.lstrip().startswith("{"):
        for record in read_jsonl(path):
            yield record.place, record.text("_id", "id", "query_id"), record.text("text", "query", "title")
    elif _TOPIC.search(text):
        for topic in _TOPIC.finditer(text):
            number = _NUMBER.search(topic[0])
            query = next((found[1] for pattern in _QUERIES if (found := pattern.search(topic[3]))), "")
            line = text.count("\n", 0, topic.start()) + 1
            yield (
                f"{path}, line {line}",
                number and (number[1] or number[2]),
                " ".join(html.unescape(query).split()),
            )
    else:
        for line, content in enumerate(text.split("\n"), 1):
            if content.strip():
                if content.strip().count("\t") > 1:
                    raise InputError(f"{path}, line {line}: expected an id and a query, found more columns")
                name, *query_text = re.split(
                    r"\t" if "\t" in content else r"[:\s]", content.strip(), maxsplit=1
                )
                yield f"{path}, line {line}", name.strip(), "".join(query_text).strip()

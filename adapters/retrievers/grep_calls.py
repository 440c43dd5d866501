"""How an agent with only grep follows calls: by name, without types."""

import re
from collections.abc import Callable, Iterable, Iterator

from runner.contract import Corpus, Document, Hit

from ..definition_lines import definition_lines

_CALLED = re.compile(r"([^\W\d][\w$]*)\s*\(")
_COMMENT = re.compile(r"\s*(#|//|/?\*)")
# Nobody greps for the definition of `append` or `get`, or reads on if a name has many.
_BUILT_IN = {name for kind in (str, list, dict, set) for name in dir(kind)}
_MAX_NAMESAKES = 3


def callers(name: str, documents: Iterable[Document], is_property: bool = False) -> Iterator[Hit]:
    pattern = re.compile(
        rf"\.{re.escape(name)}\b"
        if is_property
        else rf"(?<![\w$]){re.escape(name)}\s*\(|@{re.escape(name)}\b"
    )
    for document in documents:
        defining = {line for line, defined in definition_lines(document) if defined == name}
        for number, line in enumerate(document.lines, 1):
            if name in line and number not in defining and pattern.search(line) and not _COMMENT.match(line):
                yield Hit(document.id, number, number, via="grep")


def enclosing_names(hits: Iterable[Hit], corpus: Corpus) -> list[str]:
    """For each line, the nearest definition above it that is indented less."""
    names: dict[str, None] = {}
    definitions: dict[str, list[tuple[int, str]]] = {}
    for hit in hits:
        document, at = corpus[hit.document], hit.start or 1
        if document.id not in definitions:
            definitions[document.id] = list(definition_lines(document))[::-1]
        depth = _indent(document, at)
        above = (
            name for line, name in definitions[document.id] if line < at and _indent(document, line) < depth
        )
        names[next(above, "")] = None
    return [name for name in names if name and not name.startswith("__")]


def callees(target: Hit, corpus: Corpus, defining: Callable[[str], list[Hit]]) -> Iterator[Hit]:
    body = corpus[target.document].lines[target.start or 0 : target.end]
    for name in dict.fromkeys(
        name for line in body if not _COMMENT.match(line) for name in _CALLED.findall(line)
    ):
        found = [hit for hit in defining(name) if hit.symbol == name and name not in _BUILT_IN]
        near = [hit for hit in found if hit.document == target.document]
        near = near or [hit for hit in found if not corpus[hit.document].is_test]
        if len(near) <= _MAX_NAMESAKES:
            yield from (Hit(hit.document, hit.start, hit.start, name, "grep") for hit in near)


def _indent(document: Document, line: int) -> int:
    text = document.lines[line - 1]
    return len(text) - len(text.lstrip())

"""What one file says: its definitions, imports, calls and base classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tree_sitter_javascript
import tree_sitter_python
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from runner.contract import Document

from .imports import Import, javascript_imports, python_imports, text

MODULE = -1
# A longer callee is an expression, not a dotted name; only its last part is kept.
_MAX_CALLEE_BYTES = 200

_LANGUAGES: dict[str, tuple[Callable[[], object], Callable[[Node, str], Iterator[Import]]]] = {
    "python": (tree_sitter_python.language, python_imports),
    "javascript": (tree_sitter_javascript.language, javascript_imports),
}


class Definition(NamedTuple):
    name: str
    is_class: bool
    start: int
    end: int
    # The number of the enclosing definition in this file, or MODULE.
    parent: int


class Reference(NamedTuple):
    owner: int
    is_base: bool
    dotted: str


@dataclass
class Facts:
    definitions: list[Definition] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)


@cache
def _grammar(language: str) -> tuple[Parser, Query]:
    grammar = Language(_LANGUAGES[language][0]())
    return Parser(grammar), Query(grammar, Path(__file__).with_name(f"{language}.scm").read_text())


def parse(document: Document) -> Facts:
    """Empty for a language without a grammar: its text is still searched."""
    facts = Facts()
    if document.language not in _LANGUAGES or not document.text:
        return facts
    parser, query = _grammar(document.language)
    source = document.text.encode()
    captures = QueryCursor(query).captures(parser.parse(source).root_node)
    for node in sorted(captures.get("import", ()), key=lambda node: node.start_byte):
        facts.imports += _LANGUAGES[document.language][1](node, document.id)
    # In source order a definition comes before its own name, and before all that it holds.
    kinds = ("class", "function", "name", "base", "call")
    events = [
        (node.start_byte, n, -node.end_byte, node)
        for n, k in enumerate(kinds)
        for node in captures.get(k, ())
    ]
    events.sort(key=lambda event: event[:3])
    enclosing: list[tuple[int, int]] = [(MODULE, len(source) + 1)]
    references: dict[Reference, None] = {}
    for start, number, negative_end, node in events:
        kind, end = kinds[number], -negative_end
        while enclosing[-1][1] <= start:
            enclosing.pop()
        owner = enclosing[-1][0]
        if kind in ("class", "function"):
            enclosing.append((len(facts.definitions), end))
            facts.definitions.append(
                Definition("", kind == "class", node.start_point[0] + 1, node.end_point[0] + 1, owner)
            )
        elif kind == "name":
            if owner != MODULE and not facts.definitions[owner].name:
                facts.definitions[owner] = facts.definitions[owner]._replace(name=text(node))
        else:
            dotted = source[max(start, end - _MAX_CALLEE_BYTES) : end].decode(errors="replace")
            references[Reference(owner, kind == "base", dotted)] = None
    facts.references = list(references)
    return facts

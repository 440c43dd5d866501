"""The whole graph at once, with numbered nodes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .codebase import Codebase, Place
from .edges import Edges
from .facts import MODULE, Facts


class Node(NamedTuple):
    """A definition or, with an empty name, a whole file."""

    document: str
    name: str
    qualified: str
    start: int
    end: int
    parent: int | None
    is_class: bool


class Edge(NamedTuple):
    source: int
    relation: str
    target: int


class Linker:
    def __init__(self, files: Mapping[str, Facts]) -> None:
        self._code = Codebase()
        self.nodes: list[Node] = []
        self._numbers: dict[Place, int] = {}
        for document, facts in files.items():
            self._code.put(document, facts)
            self._numbers[document, MODULE] = len(self.nodes)
            self.nodes.append(Node(document, "", "", 0, 0, None, False))
            for n, d in enumerate(facts.definitions):
                self._numbers[document, n] = len(self.nodes)
                parent = self._numbers[document, d.parent]
                self.nodes.append(
                    Node(document, d.name, facts.qualified(n), d.start, d.end, parent, d.is_class)
                )

    def edges(self) -> Iterator[Edge]:
        edges = Edges(self._code, guess=True)
        for place, number in self._numbers.items():
            if (parent := self.nodes[number].parent) is not None:
                yield Edge(parent, "contains", number)
            else:
                yield from (
                    Edge(number, "imports", self._numbers[found]) for found in edges.imports(place[0])
                )
            for use in edges.leaving(place):
                if use.target != place:
                    yield Edge(
                        number,
                        "inherits" if use.relation == "inherits" else "calls",
                        self._numbers[use.target],
                    )

"""Builds the whole graph eagerly, with numbered nodes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .codebase import Codebase, NodeId
from .edges import EdgeResolver
from .facts import MODULE, FileFacts


class Node(NamedTuple):
    """A definition, or a whole file if its name is empty."""

    document: str
    name: str
    qualified_name: str
    start: int
    end: int
    parent: int | None
    is_class: bool


class Edge(NamedTuple):
    source: int
    relation: str
    target: int


class Linker:
    def __init__(self, files: Mapping[str, FileFacts]) -> None:
        self._code = Codebase()
        self.nodes: list[Node] = []
        self._numbers: dict[NodeId, int] = {}
        for document, facts in files.items():
            self._code.put(document, facts)
            self._numbers[document, MODULE] = len(self.nodes)
            self.nodes.append(Node(document, "", "", 0, 0, None, False))
            for index, definition in enumerate(facts.definitions):
                self._numbers[document, index] = len(self.nodes)
                node = Node(
                    document,
                    definition.name,
                    facts.qualified_name(index),
                    definition.start,
                    definition.end,
                    self._numbers[document, definition.parent],
                    definition.is_class,
                )
                self.nodes.append(node)

    def edges(self) -> Iterator[Edge]:
        resolver = EdgeResolver(self._code, guess=True)
        for node_id, number in self._numbers.items():
            node = self.nodes[number]
            if node.parent is not None:
                yield Edge(node.parent, "contains", number)
            else:
                for imported in resolver.imports(node.document):
                    yield Edge(number, "imports", self._numbers[imported])
            for use in resolver.outgoing(node_id):
                if use.target != node_id:
                    relation = "inherits" if use.relation == "inherits" else "calls"
                    yield Edge(number, relation, self._numbers[use.target])

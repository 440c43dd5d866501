"""The weighted links that PageRank walks."""

from collections import defaultdict
from collections.abc import Iterator

from .codebase import Codebase, NodeId
from .edges import EdgeResolver
from .facts import MODULE

# A definition is explained better by what it uses than by what uses it.
_USES_WEIGHT = 1.0
_USED_BY_WEIGHT = 0.5
_CONTAINS_WEIGHT = 0.25
# If a name is mentioned more often than this, no single use says much, and finding them all is slow.
_MAX_MENTIONS = 40


class Neighbours(dict[NodeId, list[tuple[NodeId, float]]]):
    """Maps a node to its neighbours and their shares of its rank, computed on the first lookup."""

    def __init__(self, code: Codebase, edges: EdgeResolver) -> None:
        self._code = code
        self._edges = edges

    def __missing__(self, node: NodeId) -> list[tuple[NodeId, float]]:
        weights: dict[NodeId, float] = defaultdict(float)
        for other, weight in dict.fromkeys(self._weighted_links(node)):
            if other != node:
                weights[other] += weight
        total = sum(weights.values())
        self[node] = [(other, weight / total) for other, weight in weights.items()]
        return self[node]

    def _weighted_links(self, node: NodeId) -> Iterator[tuple[NodeId, float]]:
        document, number = node
        for children in self._code.files[document].members.get(number, {}).values():
            yield from (((document, child), _CONTAINS_WEIGHT) for child in children)
        yield from ((use.target, _USES_WEIGHT) for use in self._edges.outgoing(node))
        if number != MODULE:
            yield (document, self._code.definition(node).parent), _CONTAINS_WEIGHT
            if self._edges.has_few_mentions(node, _MAX_MENTIONS):
                yield from ((use.source, _USED_BY_WEIGHT) for use in self._edges.incoming(node))

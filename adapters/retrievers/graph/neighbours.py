"""The weighted links that PageRank walks."""

from collections import defaultdict
from collections.abc import Iterator

from .codebase import Codebase, Place
from .edges import Edges
from .facts import MODULE

# What a definition uses explains it better than what uses it.
_USES, _USED_BY, _CONTAINS = 1.0, 0.5, 0.25
# Where a name is written more often than this, no one user of it says much, and finding all is slow.
_MAX_MENTIONS = 40


class Neighbours(dict[Place, list[tuple[Place, float]]]):
    """Worked out for each node when it is first looked up."""

    def __init__(self, code: Codebase, edges: Edges) -> None:
        self._code, self._edges = code, edges

    def __missing__(self, place: Place) -> list[tuple[Place, float]]:
        weights: dict[Place, float] = defaultdict(float)
        for other, weight in dict.fromkeys(self._linked(place)):
            if other != place:
                weights[other] += weight
        total = sum(weights.values())
        self[place] = [(other, weight / total) for other, weight in weights.items()]
        return self[place]

    def _linked(self, place: Place) -> Iterator[tuple[Place, float]]:
        document, number = place
        for children in self._code.files[document].members.get(number, {}).values():
            yield from (((document, child), _CONTAINS) for child in children)
        yield from ((use.target, _USES) for use in self._edges.leaving(place))
        if number != MODULE:
            yield (document, self._code.definition(place).parent), _CONTAINS
            if self._edges.is_mentioned_within(place, _MAX_MENTIONS):
                yield from ((use.source, _USED_BY) for use in self._edges.arriving(place))

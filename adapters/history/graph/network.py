"""The graph: statements joined to their terms, and the terms' communities. Adding takes constant time."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..log import Unit
from .statements import Sentence

# A common term leads only to its newest statements. A rare one, which finds an old fact, leads to all.
_REACH = 64
_SWEEPS = 2
# A source of more tokens is sent only on good grounds.
SMALL = 400
# A value in more statements than this is a name in common use, and ties none to another.
_GIVERS = 4


@dataclass(eq=False)
class Statement:
    """A sentence, with the message that it comes from."""

    number: int
    unit: Unit
    sentence: Sentence
    terms: Sequence[str]
    values: Sequence[str]
    # How far its speaker is to be believed to state facts, rather than to pass text on.
    weight: float
    # Later statements that may revise it, and the one that surely does.
    revisions: "list[Statement]" = field(default_factory=list)
    revoked_by: "Statement | None" = None


Node = Statement | str


class Network:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.holders: dict[str, deque[Statement]] = defaultdict(lambda: deque(maxlen=_REACH))
        self.givers: dict[str, deque[Statement]] = defaultdict(lambda: deque(maxlen=_GIVERS + 1))
        # The triples' terms, each with its community's label.
        self.labels: dict[str, str] = {}
        self.sizes: Counter[str] = Counter()
        self.triples = 0
        # In how many messages each term occurs, and the last of them.
        self._spread: Counter[str] = Counter()
        self._last: dict[str, int] = {}
        self._units = 0
        self._beside: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_REACH))

    def add(self, statement: Statement) -> None:
        unit = statement.unit
        self._units += not self.statements or self.statements[-1].unit is not unit
        self.statements.append(statement)
        for value in statement.values:
            self.givers[value].append(statement)
        for term in statement.terms:
            self.holders[term].append(statement)
            self._spread[term] += self._last.get(term) != unit.number
            self._last[term] = unit.number

    def naming(self, value: str) -> Sequence[Statement]:
        found = self.givers.get(value, ())
        return found if len(found) <= _GIVERS else ()

    def rarity(self, term: str) -> float:
        return math.log(1 + (self._units + 1) / (self._spread.get(term, 0) + 0.5))

    def connect(self, groups: Iterable[Sequence[str]]) -> None:
        """Joins each triple's terms, and propagates labels among those that it touched."""
        touched: dict[str, None] = {}
        for terms in groups:
            self.triples += 1
            touched |= dict.fromkeys(terms)
            for term in terms:
                self._beside[term].extend(other for other in terms if other != term)
        for term in (term for term in touched if term not in self.labels):
            self._label(term, term)
        for term in (term for term in [*touched] * _SWEEPS if self._beside[term]):
            votes: dict[str, float] = defaultdict(float)
            for other in self._beside[term]:
                # A hub would otherwise draw every term into one community.
                votes[self.labels[other]] += 1 / len(self._beside[other])
            self._label(term, min(votes, key=lambda label: (-round(votes[label], 9), label)))

    def _label(self, term: str, label: str) -> None:
        if old := self.labels.get(term):
            self.sizes[old] -= 1
            if not self.sizes[old]:
                del self.sizes[old]
        self.labels[term] = label
        self.sizes[label] += 1

    def __getitem__(self, node: Node) -> list[tuple[Node, float]]:
        """For PageRank: a node's neighbours, and each one's share."""
        weighted: list[tuple[Node, float]]
        if isinstance(node, str):
            weighted = [(statement, statement.weight) for statement in self.holders.get(node, ())]
        else:
            weighted = [(term, self.rarity(term) ** 2) for term in node.terms if not node.sentence.is_bulk]
        total = sum(weight for _, weight in weighted)
        return [(neighbour, weight / total) for neighbour, weight in weighted]

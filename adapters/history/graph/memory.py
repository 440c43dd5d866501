"""What the graph makes of each finished turn, and which statements it finds for a query."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from runner.contract import Refused, Services

from ...retrievers.graph.pagerank import personalised_pagerank
from ..log import Unit
from .asked import extract
from .network import Network, Node, Statement
from .revising import link
from .statements import Sentence, Triple, read, sentences, settings, summary_of, terms_of, values_of

# What the user says binds; the assistant reports; a tool mostly passes text on.
_WEIGHTS = {"user": 1.0, "assistant": 0.7, "tool": 0.5}
# Beside the share of the query's terms that a statement holds.
_PAGERANK, _COMMUNITY, _MEANING = 0.4, 0.05, 0.6
_RESTART, _TOLERANCE = 0.4, 5e-3
# A statement without a value is seldom the answer.
_VALUELESS = 0.6
_STANDING, _TELLING_TERMS = 300, 3
_TERMS_OF_A_TRIPLE = 8


class FactStore:
    def __init__(self, services: Services, asks_model: bool, embeds: bool) -> None:
        self._services, self._asks_model, self._embeds = services, asks_model, embeds
        self.network = Network()
        self.summaries: dict[int, str] = {}
        self.counts: Counter[str] = Counter(revoked=0, quarantined=0)
        self._facts: deque[tuple[Statement, float]] = deque(maxlen=_STANDING)
        self.of_unit: dict[Unit, list[Statement]] = defaultdict(list)
        self._vectors: list[tuple[Sequence[float], list[Statement]]] = []

    def learn(self, units: Sequence[Unit]) -> None:
        """One whole turn."""
        summary, given = summary_of(units[0].text, units[-1].text), None
        if self._asks_model:
            # A quarantined turn adds no triple, though its words can still be found.
            summary, given = (found := extract(units, self._services)) or ("", [])
            self.counts["quarantined"] += found is None
        first = len(self.network.statements)
        for unit in units:
            own = None if given is None else [triple for source, triple in given if source is unit]
            for sentence in _sentences(unit, own):
                self._add(unit, sentence)
        made = self.network.statements[first:]
        triples = (triple for statement in made for triple in statement.sentence.triples)
        self.network.connect(terms_of(f"{t.object} {t.subject}")[:_TERMS_OF_A_TRIPLE] for t in triples)
        if summary:
            self.summaries[units[0].turn] = summary
            if self._embeds and (vector := self._vector(summary)):
                self._vectors.append((vector, [statement for statement in made if statement.unit.is_talk]))

    def _add(self, unit: Unit, sentence: Sentence) -> None:
        role = unit.first.message.role if unit.is_talk else "tool"
        stated = [triple.object.lower() for triple in sentence.triples]
        values = [] if sentence.is_bulk else list(dict.fromkeys([*stated, *values_of(sentence.text)]))
        number, terms = len(self.network.statements), terms_of(sentence.text)
        statement = Statement(number, unit, sentence, terms, values, _WEIGHTS.get(role, 1))
        is_fact = bool(stated or (values and role == "user")) or (unit.is_talk and sentence.revises)
        if terms and (is_fact or role == "user"):
            self.counts["revoked"] += link(statement, self.network)
        self.network.add(statement)
        self.of_unit[unit].append(statement)
        # Rules miss facts in plain words, and the user's are few and binding.
        if terms and (is_fact or role == "user"):
            self._facts.append((statement, 1 if is_fact else _VALUELESS / 2))

    def standing(self) -> dict[Statement, float]:
        """For a query that shares no word with its answer: how much each fact tells, from 0 to 1."""
        most = _TELLING_TERMS * self.network.rarity("")

        def rarity(fact: Statement) -> float:
            return sum(sorted(map(self.network.rarity, fact.terms))[-_TELLING_TERMS:]) / most

        return {
            fact: sure * fact.weight * rarity(fact) ** 2 for fact, sure in self._facts if not fact.revoked_by
        }

    def _vector(self, text: str) -> list[float] | None:
        try:
            (vector,) = self._services.embed([text[:2000]])
        except Refused:
            return None
        length = math.hypot(*vector) or 1
        return [value / length for value in vector]

    def find(self, query: str) -> list[tuple[Statement, float]]:
        """Best first."""
        network = self.network
        asked = {term: network.rarity(term) for term in terms_of(query) if term in network.holders}
        scores: dict[Statement, float] = defaultdict(float)
        whole = sum(asked.values())
        for term, rarity in asked.items():
            for statement in network.holders[term]:
                scores[statement] += rarity / whole
        if asked:
            seeds: dict[Node, float] = {term: rarity**2 for term, rarity in asked.items()}
            ranks = personalised_pagerank(network, seeds, _RESTART, _TOLERANCE)
            reached = {node: rank for node, rank in ranks.items() if isinstance(node, Statement)}
            top, near = (
                max(reached.values(), default=1),
                {network.labels.get(term) for term in asked} - {None},
            )
            for statement, rank in (pair for pair in reached.items() if not pair[0].sentence.is_bulk):
                together = sum(network.labels.get(term) in near for term in statement.terms) / len(
                    statement.terms
                )
                scores[statement] += _PAGERANK * rank / top + _COMMUNITY * together
        self._add_meaning(query, scores)
        weighed = [
            (found, round(score * found.weight * (1 if found.values else _VALUELESS), 9))
            for found, score in scores.items()
        ]
        return sorted(weighed, key=lambda pair: (-pair[1], -pair[0].number))

    def _add_meaning(self, query: str, scores: dict[Statement, float]) -> None:
        if self._vectors and query.strip() and (asked := self._vector(query)):
            likeness = [sum(a * b for a, b in zip(asked, v, strict=False)) for v, _ in self._vectors]
            for rank, place in enumerate(sorted(range(len(likeness)), key=lambda n: -likeness[n])[:3], 1):
                for statement in self._vectors[place][1]:
                    scores[statement] += _MEANING / rank


def _sentences(unit: Unit, given: Sequence[Triple] | None) -> list[Sentence]:
    """With the model's triples, where it was asked, in place of the rules'."""
    if given is None:
        return read(unit.text) if unit.is_talk else [*settings(unit.text), Sentence(unit.text, (), True)]
    stated = [Sentence(f"{t.subject} {t.predicate} {t.object}", (t,)) for t in given]
    plain = (
        [Sentence(text, ()) for text in sentences(unit.text)]
        if unit.is_talk
        else [Sentence(unit.text, (), True)]
    )
    return [*stated, *plain]

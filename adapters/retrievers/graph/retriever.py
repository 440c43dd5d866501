"""Lexical seeds, expanded over the code graph by personalised PageRank.

Ties go to source before tests, then to the smaller path and line.
"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from runner.contract import Corpus, Hit, Relation

from ...settings import at_least, between
from ...words import WORD, looks_like_code, query_words
from ..ordering import spread
from ..saved import restore, save, without_collection
from ..windows import window_for
from .calls import related
from .codebase import Codebase, Place
from .edges import Edges
from .facts import MODULE
from .names import NameIndex
from .neighbours import Neighbours
from .pagerank import personalised_pagerank
from .parsing import parse
from .texts import NodeTexts

_LEXICAL_SEEDS = 50
# Sharpens BM25's flat scores, so that a crowd of weak seeds cannot outvote the best one.
_SHARPNESS = 4
# Tests repeat the words of the code that they test, and are seldom what is asked for.
_TEST_WEIGHT = 0.7
# PageRank follows a node's links only once it holds this share of the rank.
_TOLERANCE = 0.03
_FILE_WINDOW = 40


class Graph:
    def __init__(self, neighbours: int = 3, restart: float = 0.5, guess: bool = False) -> None:
        self._neighbours = at_least("neighbours", neighbours, 0)
        self._restart = between("restart", restart, 0.01, 1)
        self._guess = bool(guess)

    def index(self, corpus: Corpus, folder: Path) -> None:
        with without_collection():
            self._code = Codebase()
            for document in corpus:
                self._code.put(document.id, parse(document))
            self._names, self._texts = NameIndex(self._code), NodeTexts(corpus, self._code)
            save(folder, (self._code, self._names, self._texts))
        self._use(corpus)

    def load(self, corpus: Corpus, folder: Path) -> None:
        with without_collection():
            self._code, self._names, self._texts = restore(folder)
        self._use(corpus)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        names: set[str] = set()
        for name in changed:
            before, after = self._code.files.get(name), parse(corpus[name]) if name in corpus else None
            names.update(d.name for facts in (before, after) if facts for d in facts.definitions)
            self._code.remove(name)
            if after:
                self._code.put(name, after)
        self._names.refresh(names)
        self._texts.update(corpus, changed)
        self._use(corpus)

    def _use(self, corpus: Corpus) -> None:
        """Every edge is forgotten, and resolved again when it is needed; so none can be stale."""
        self._corpus, self._edges = corpus, Edges(self._code, self._guess)
        self._links = Neighbours(self._code, self._edges)

    def related(self, target: Hit, relation: Relation) -> list[Hit]:
        return related(self._code, self._edges, target, relation)

    def search(self, query: str, k: int) -> list[Hit]:
        groups, via = self._names.lookup(query)
        word = query.strip()
        if via == "typo" and WORD.fullmatch(word):
            is_written = self._texts.holds(word)
            if is_written and not looks_like_code(word):
                return self._by_text(query, k, [place for places in groups for place in places])
            if not groups and not is_written and looks_like_code(word):
                # An identifier that is nowhere has no answer; its parts would only find look-alikes.
                return []
        named = [place for places in groups for place in sorted(places, key=self._order)]
        return self._around(named, via, k) if named else self._by_text(query, k, [])

    def _around(self, named: list[Place], via: str, k: int) -> list[Hit]:
        """The named definitions, then the signature lines of the few that PageRank ties to them."""
        hits = spread([self._hit(place, via) for place in named])[:k]
        room = min(self._neighbours, k - len(hits))
        if room > 0:
            ranked = (
                self._hit(p, "graph") for p in self._ranked(dict.fromkeys(named, 1.0)) if p[1] != MODULE
            )
            apart = (hit for hit in ranked if not any(_overlap(hit, other) for other in hits))
            hits = hits + [Hit(h.document, h.start, h.start, h.symbol, h.via) for h in islice(apart, room)]
        return hits

    def _by_text(self, query: str, k: int, near: list[Place]) -> list[Hit]:
        """`near` has the definitions whose names the query may be a typo for."""
        scores, weights = self._texts.best(query, 4 * max(k, _LEXICAL_SEEDS))
        scores = {p: s * (_TEST_WEIGHT if self._corpus[p[0]].is_test else 1) for p, s in scores.items()}
        best = self._by_score(scores)[: max(k, _LEXICAL_SEEDS)]
        seeds = {place: (scores[place] / scores[best[0]]) ** _SHARPNESS for place in best}
        mentioned = (self._code.named.get(word, ()) for word in filter(looks_like_code, query_words(query)))
        for named in (near, *mentioned):
            for place in sorted(named, key=self._order)[:k]:
                seeds[place] = seeds.get(place, 0.0) + 1 / len(named)
        ranked = [p for p in self._ranked(seeds) if p[1] != MODULE or p in seeds] if seeds else []
        firsts = {place[0]: place for place in reversed(ranked)}
        hits = []
        # One in each file before a second in any.
        for place in sorted(ranked, key=lambda place: firsts[place[0]] != place)[:k]:
            via = "text" if place in seeds else "graph"
            is_file = place[1] == MODULE
            hits.append(
                window_for(self._corpus[place[0]], query, weights, _FILE_WINDOW, via)
                if is_file
                else self._hit(place, via)
            )
        return hits

    def _ranked(self, seeds: dict[Place, float]) -> list[Place]:
        return self._by_score(personalised_pagerank(self._links, seeds, self._restart, _TOLERANCE))

    def _by_score(self, scores: dict[Place, float]) -> list[Place]:
        return sorted(scores, key=lambda place: (-round(scores[place], 12), self._order(place)))

    def _order(self, place: Place) -> tuple[bool, Place]:
        return self._corpus[place[0]].is_test, place

    def _hit(self, place: Place, via: str) -> Hit:
        definition = self._code.definition(place)
        return Hit(place[0], definition.start, definition.end, self._code.qualified(place), via)


def _overlap(one: Hit, other: Hit) -> bool:
    return (
        one.document == other.document
        and (one.start or 0) <= (other.end or 0)
        and (other.start or 0) <= (one.end or 0)
    )

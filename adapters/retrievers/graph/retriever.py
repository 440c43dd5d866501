"""Finds seed definitions lexically, and expands them over the code graph with personalised PageRank.

Ties go to source before tests, then to the smaller path and line.
"""

from collections.abc import Sequence
from pathlib import Path

from runner.contract import Corpus, Hit, Relation

from ...settings import at_least, between
from ...spans import excerpt
from ...words import WORD, looks_like_code, query_words
from ..ordering import spread_across_documents
from ..saved import gc_paused, restore, save
from ..windows import query_window
from .calls import related
from .codebase import Codebase, NodeId
from .edges import EdgeResolver
from .facts import MODULE
from .names import NameIndex
from .neighbours import Neighbours
from .pagerank import personalised_pagerank
from .parallel import parse_all
from .parsing import parse
from .texts import NodeTextIndex

_LEXICAL_SEEDS = 50
# Sharpens BM25's flat scores, so that many weak seeds cannot outweigh the best one.
_SHARPNESS = 4
# Tests repeat the words of the code that they test, but are seldom what the query is after.
_TEST_WEIGHT = 0.7
# PageRank follows a node's links only once the node has this share of the total rank.
_TOLERANCE = 0.03
_FILE_WINDOW = 40


class Graph:
    def __init__(self, neighbours: int = 3, restart: float = 0.5, guess: bool = False) -> None:
        self._neighbours = at_least("neighbours", neighbours, 0)
        self._restart = between("restart", restart, 0.01, 1)
        self._guess = bool(guess)

    def index(self, corpus: Corpus, folder: Path) -> None:
        with gc_paused():
            self._code = Codebase()
            for document, facts in zip(corpus, parse_all(corpus), strict=True):
                self._code.put(document.id, facts)
            self._names = NameIndex(self._code)
            self._texts = NodeTextIndex(corpus, self._code)
            save(folder, (self._code, self._names, self._texts))
        self._set_corpus(corpus)

    def load(self, corpus: Corpus, folder: Path) -> None:
        with gc_paused():
            self._code, self._names, self._texts = restore(folder)
        self._set_corpus(corpus)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        names: set[str] = set()
        for path in changed:
            before = self._code.files.get(path)
            if before:
                names.update(definition.name for definition in before.definitions)
            self._code.remove(path)
            if path in corpus:
                after = parse(corpus[path])
                names.update(definition.name for definition in after.definitions)
                self._code.put(path, after)
        self._names.refresh(names)
        self._texts.update(corpus, changed)
        self._set_corpus(corpus)

    def _set_corpus(self, corpus: Corpus) -> None:
        """Discards every cached edge, so that none can be stale. Edges are resolved again on demand."""
        self._corpus = corpus
        self._edges = EdgeResolver(self._code, self._guess)
        self._links = Neighbours(self._code, self._edges)

    def related(self, target: Hit, relation: Relation) -> list[Hit]:
        return related(self._code, self._edges, target, relation)

    def search(self, query: str, k: int) -> list[Hit]:
        groups, via = self._names.lookup(query)
        word = query.strip()
        if via == "typo" and WORD.fullmatch(word):
            is_in_corpus = self._texts.contains(word)
            if is_in_corpus and not looks_like_code(word):
                return self._search_text(query, k, [node for nodes in groups for node in nodes])
            if not groups and not is_in_corpus and looks_like_code(word):
                # An identifier that occurs nowhere has no answer; its parts would only find look-alikes.
                return []
        definitions = [node for nodes in groups for node in sorted(nodes, key=self._tie_break)]
        if definitions:
            return self._with_neighbours(definitions, via, k)
        return self._search_text(query, k, [])

    def _with_neighbours(self, definitions: list[NodeId], via: str, k: int) -> list[Hit]:
        """Returns the definitions, then the signature lines of their closest neighbours by PageRank."""
        hits = spread_across_documents([self._hit(node, via) for node in definitions])[:k]
        max_neighbours = min(self._neighbours, k - len(hits))
        if max_neighbours <= 0:
            return hits
        signatures = []
        for node in self._pagerank(dict.fromkeys(definitions, 1.0)):
            if node[1] == MODULE:
                continue
            hit = self._hit(node, "graph")
            if not any(_overlaps(hit, other) for other in hits):
                signatures.append(Hit(hit.document, hit.start, hit.start, hit.symbol, hit.via))
                if len(signatures) == max_neighbours:
                    break
        return hits + signatures

    def _search_text(self, query: str, k: int, typo_matches: list[NodeId]) -> list[Hit]:
        """`typo_matches` are the definitions whose names the query may be a misspelling of."""
        seed_count = max(k, _LEXICAL_SEEDS)
        scores, weights = self._texts.search(query, 4 * seed_count)
        for node in scores:
            if self._corpus[node[0]].is_test:
                scores[node] *= _TEST_WEIGHT
        best = self._sort_by_score(scores)[:seed_count]
        seeds = {node: (scores[node] / scores[best[0]]) ** _SHARPNESS for node in best}
        mentioned = [self._code.by_name.get(word, ()) for word in query_words(query) if looks_like_code(word)]
        for nodes in (typo_matches, *mentioned):
            for node in sorted(nodes, key=self._tie_break)[:k]:
                seeds[node] = seeds.get(node, 0.0) + 1 / len(nodes)
        if not seeds:
            return []

        ranked = [node for node in self._pagerank(seeds) if node[1] != MODULE or node in seeds]
        best_in_file = {node[0]: node for node in reversed(ranked)}
        hits = []
        # Every file's best node comes before any file's second.
        for node in sorted(ranked, key=lambda node: best_in_file[node[0]] != node)[:k]:
            document, number = node
            via = "text" if node in seeds else "graph"
            if number == MODULE:
                hits.append(query_window(self._corpus[document], query, weights, _FILE_WINDOW, via))
            else:
                hit = self._hit(node, via)
                # Unless it may be what was asked for, a long definition must leave room for the other hits.
                hits.append(hit if node in typo_matches else excerpt(hit))
        return hits

    def _pagerank(self, seeds: dict[NodeId, float]) -> list[NodeId]:
        return self._sort_by_score(personalised_pagerank(self._links, seeds, self._restart, _TOLERANCE))

    def _sort_by_score(self, scores: dict[NodeId, float]) -> list[NodeId]:
        return sorted(scores, key=lambda node: (-round(scores[node], 12), self._tie_break(node)))

    def _tie_break(self, node: NodeId) -> tuple[bool, NodeId]:
        return self._corpus[node[0]].is_test, node

    def _hit(self, node: NodeId, via: str) -> Hit:
        definition = self._code.definition(node)
        return Hit(node[0], definition.start, definition.end, self._code.qualified_name(node), via)


def _overlaps(one: Hit, other: Hit) -> bool:
    return (
        one.document == other.document
        and (one.start or 0) <= (other.end or 0)
        and (other.start or 0) <= (one.end or 0)
    )

"""Lexical seeds, expanded over the code graph by personalised PageRank.

Ties go to source before tests, then to the smaller path and line.
"""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from runner.contract import Corpus, Hit

from ...settings import at_least, between
from ...words import looks_like_code, query_words
from ..lexical import Bm25Index, top
from ..ordering import spread
from ..saved import restore, save
from ..windows import best_window
from .linking import Edge, Linker, Node
from .names import Names
from .pagerank import Links, personalised_pagerank
from .parsing import parse

# What a definition uses explains it better than what uses it: (forward, backward).
_WEIGHTS = {"calls": (1.0, 0.5), "inherits": (1.0, 0.5), "imports": (0.5, 0.1), "contains": (0.25, 0.25)}
_LEXICAL_SEEDS = 50
# Sharpens BM25's flat scores, so that a crowd of weak seeds cannot outvote the best one.
_SHARPNESS = 4
_FILE_WINDOW = 40


class Graph:
    def __init__(self, neighbours: int = 3, restart: float = 0.5) -> None:
        self._neighbours = at_least("neighbours", neighbours, 0)
        self._restart = between("restart", restart, 0.01, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        # The build makes millions of objects and no cycles; collecting meanwhile only costs time.
        gc.disable()
        try:
            linker = Linker({d.id: parse(d) for d in sorted(corpus, key=lambda document: document.is_test)})
            self._nodes = linker.nodes
            self._links = _links(len(self._nodes), linker.edges())
            self._names = Names(
                (n, node.name, node.qualified) for n, node in enumerate(self._nodes) if node.name
            )
            self._text = Bm25Index(list(_own_texts(self._nodes, corpus)))
            save(folder, (self._nodes, self._links, self._names, self._text))
        finally:
            gc.freeze()
            gc.enable()

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._nodes, self._links, self._names, self._text = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        named, via = self._names.lookup(query)
        return self._around(named, via, k) if named else self._by_text(query, k)

    def _around(self, named: list[int], via: str, k: int) -> list[Hit]:
        """The named definitions, then the signature lines of the few that PageRank ties to them."""
        hits = spread([self._hit(node, via) for node in named])[:k]
        room = min(self._neighbours, k - len(hits))
        if room > 0:
            ranked = self._ranked(dict.fromkeys(named, 1.0))
            related = (node for node in ranked if self._nodes[node].name and not self._overlaps(node, named))
            for node in map(self._nodes.__getitem__, islice(related, room)):
                hits.append(Hit(node.document, node.start, node.start, node.qualified, "graph"))
        return hits

    def _by_text(self, query: str, k: int) -> list[Hit]:
        weights = self._text.weights(query)
        scores = self._text.scores(weights)
        rows = top(scores, max(k, _LEXICAL_SEEDS))
        seeds = {row: float(scores[row] / scores[rows[0]]) ** _SHARPNESS for row in rows}
        for word in filter(looks_like_code, query_words(query)):
            named = self._names.exactly(word)
            for node in named[:k]:
                seeds[node] = seeds.get(node, 0.0) + 1 / len(named)
        hits = []
        for node in self._ranked(seeds) if seeds else ():
            via, document = "text" if node in seeds else "graph", self._corpus[self._nodes[node].document]
            if self._nodes[node].name:
                hits.append(self._hit(node, via))
            elif node in seeds:
                hits.append(best_window(document, weights, _FILE_WINDOW, via))
        return spread(hits)[:k]

    def _ranked(self, seeds: dict[int, float]) -> list[int]:
        rank = personalised_pagerank(self._links, seeds, self._restart)
        return sorted(rank, key=lambda node: (-round(rank[node], 12), node))

    def _overlaps(self, node: int, others: list[int]) -> bool:
        one = self._nodes[node]
        return any(
            one.document == other.document and one.start <= other.end and other.start <= one.end
            for other in map(self._nodes.__getitem__, others)
        )

    def _hit(self, number: int, via: str) -> Hit:
        node = self._nodes[number]
        return Hit(node.document, node.start, node.end, node.qualified, via)


def _links(size: int, edges: Iterable[Edge]) -> Links:
    weights: list[dict[int, float]] = [defaultdict(float) for _ in range(size)]
    for source, relation, target in dict.fromkeys(edges):
        weights[source][target] += _WEIGHTS[relation][0]
        weights[target][source] += _WEIGHTS[relation][1]
    totals = [sum(found.values()) for found in weights]
    return [
        [(node, w / total) for node, w in found.items()] for found, total in zip(weights, totals, strict=True)
    ]


def _own_texts(nodes: list[Node], corpus: Corpus) -> Iterator[str]:
    """Each node's path, name and lines, less the lines of the definitions inside it."""
    children: dict[int | None, list[Node]] = defaultdict(list)
    for node in nodes:
        children[node.parent].append(node)
    for number, node in enumerate(nodes):
        lines = corpus[node.document].lines
        own, at = [node.document, node.qualified], max(node.start - 1, 0)
        for child in children.get(number, ()):
            own += lines[at : child.start - 1]
            at = max(at, child.end)
        yield "\n".join(own + lines[at : node.end or len(lines)])

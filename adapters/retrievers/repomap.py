"""A map of the repository: the outline of the files that PageRank ties to the query, best first.

Ties go to the smaller path and line.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from runner.contract import Corpus, Hit, Reply

from ..settings import at_least, between
from ..words import looks_like_code, query_words, terms
from .graph.linking import Linker, Node
from .graph.parsing import parse
from .lexical import Bm25Index, top
from .saved import restore, save, without_collection

_SEED_FILES = 20
_SHARPNESS = 4
_TEST_WEIGHT = 0.5
_STEPS = 30


class Repomap:
    def __init__(self, definitions: int = 20, restart: float = 0.7) -> None:
        self._per_file = at_least("definitions", definitions, 1)
        self._restart = between("restart", restart, 0.05, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        with without_collection():
            linker, rows = Linker({d.id: parse(d) for d in corpus}), {d.id: n for n, d in enumerate(corpus)}
            self._nodes = linker.nodes
            edges = [edge for edge in linker.edges() if edge.relation != "contains"]
            # How often each definition is used says which lines of a file are worth showing.
            self._uses = Counter(edge.target for edge in edges)
            pairs = Counter(tuple(rows[self._nodes[n].document] for n in (e.target, e.source)) for e in edges)
            self._walk = _walk({pair: n for pair, n in pairs.items() if pair[0] != pair[1]}, len(corpus))
            self._text = Bm25Index([f"{document.id}\n{document.text}" for document in corpus])
            save(folder, (self._nodes, self._uses, self._walk, self._text))
        self._use(corpus)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._nodes, self._uses, self._walk, self._text = restore(folder)
        self._use(corpus)

    def _use(self, corpus: Corpus) -> None:
        self._corpus, rows = corpus, {document.id: row for row, document in enumerate(corpus)}
        self._prior = np.array([_TEST_WEIGHT if document.is_test else 1 for document in corpus])
        self._in_file: dict[int, list[int]] = defaultdict(list)
        self._defining: dict[str, set[int]] = defaultdict(set)
        for number, node in enumerate(self._nodes):
            if node.name:
                self._in_file[rows[node.document]].append(number)
                self._defining[node.name].add(rows[node.document])

    def search(self, query: str, k: int) -> Reply:
        weights, words = self._text.weights(query), query_words(query)
        scores = self._text.scores(weights) * self._prior
        best, seeds = top(scores, _SEED_FILES), np.zeros(len(scores))
        seeds[best] = (scores[best] / scores.max()) ** _SHARPNESS if best else 0
        for word in words if len(words) == 1 else filter(looks_like_code, words):
            rows = list(self._defining.get(word, ()))
            seeds[rows] += 2 / len(rows) if len(words) > 1 and rows else 2
        # With nothing to go on, it is the map of the whole repository.
        seeds = seeds if seeds.any() else self._prior
        rank = seeds
        for _ in range(_STEPS):
            rank = self._restart * seeds + (1 - self._restart) * (self._walk @ rank)
        hits, lines = [], []
        for row in top(rank.round(9), k):
            document, shown = self._corpus.documents[row], self._shown(row, weights, words)
            hits.append(Hit(document.id, via="pagerank") if not shown else _hit(shown[0]))
            numbers = sorted({line for node in shown for line in self._heading_lines(node)})
            lines += [document.id, *(f"{number}: {document.lines[number - 1]}" for number in numbers)]
        return Reply(hits, "".join(f"{line}\n" for line in lines))

    def _shown(self, row: int, weights: dict[str, float], words: Sequence[str]) -> list[Node]:
        """Those that the query names, then those nearest to its words, then the most used."""

        def worth(number: int) -> tuple[bool, float, int]:
            name = self._nodes[number].name
            return name in words, sum(weights.get(term, 0) for term in terms(name)), self._uses[number]

        return [
            self._nodes[n]
            for n in sorted(self._in_file.get(row, ()), key=worth, reverse=True)[: self._per_file]
        ]

    def _heading_lines(self, node: Node) -> list[int]:
        around = [] if node.parent is None else self._heading_lines(self._nodes[node.parent])
        return [*around, node.start] if node.name else []


def _hit(node: Node) -> Hit:
    return Hit(node.document, node.start, node.end, node.qualified, "pagerank")


def _walk(pairs: dict[tuple[int, ...], int], size: int) -> csr_matrix:
    """The share of each file's rank (a column) that goes to each file that it uses (a row)."""
    targets, sources = (np.array([pair[side] for pair in pairs], int) for side in (0, 1))
    # A hundred uses of one file say less than ten uses each of ten.
    weights = np.sqrt(np.array(list(pairs.values()), float))
    return csr_matrix(
        (weights / np.bincount(sources, weights, size)[sources], (targets, sources)), (size, size)
    )

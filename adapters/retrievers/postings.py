"""An inverted index over the passages of documents, in which one document can be replaced."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from runner.contract import Corpus, Document

from ..words import WORD, query_terms, terms
from .lexical import Split, count_terms
from .lexical import best_rows as best_rows

Ints = NDArray[np.int32]
Scores = NDArray[np.float64]
Passages = Callable[[Document], Sequence[str]]

# Once this share of the documents has been replaced, building anew is quicker than patching.
_REBUILD = 0.1
_FEW = 50


class Postings:
    """Rows are numbered in order of arrival, so a caller must break ties by something else."""

    def __init__(self, corpus: Corpus, passages: Passages, split: Split = terms) -> None:
        self._split = split
        self._build(corpus, passages)

    def _build(self, corpus: Corpus, passages: Passages) -> None:
        by_document = [passages(document) for document in corpus]
        counts, self._columns = count_terms([text for texts in by_document for text in texts], self._split)
        self._starts, self._rows, self._counts = counts.indptr, counts.indices, counts.data
        self.lengths: Ints = np.asarray(counts.sum(axis=1)).ravel().astype(np.int32)
        self.is_live = np.ones(len(self.lengths), bool)
        # Each row's document, as a number in `documents`; and each live document's number and first row.
        self.documents = [document.id for document in corpus]
        sizes = [len(texts) for texts in by_document]
        self.owners: Ints = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        self._firsts = [0, *np.cumsum(sizes, dtype=int).tolist()]
        self.numbers = {name: number for number, name in enumerate(self.documents)}
        self._added: dict[str, list[int]] = {}
        self._replaced = 0

    def update(self, corpus: Corpus, changed: Sequence[str], passages: Passages) -> None:
        self._replaced += len(changed)
        if self._replaced > max(_FEW, len(corpus) * _REBUILD):
            self._build(corpus, passages)
            return
        for name in changed:
            self.is_live[self.rows(name)] = False
            self.numbers.pop(name, None)
            if name in corpus:
                self._add(name, passages(corpus[name]))

    def _add(self, name: str, texts: Sequence[str]) -> None:
        lengths = []
        for row, text in enumerate(texts, len(self.lengths)):
            counts = Counter(chain.from_iterable(map(self._split, WORD.findall(text))))
            for term, count in counts.items():
                self._added.setdefault(term, []).extend((row, count))
            lengths.append(counts.total())
        self.numbers[name] = len(self.documents)
        self.documents.append(name)
        self._firsts.append(self._firsts[-1] + len(texts))
        self.lengths = np.append(self.lengths, np.array(lengths, np.int32))
        self.owners = np.append(self.owners, np.full(len(texts), self.numbers[name], np.int32))
        self.is_live = np.append(self.is_live, np.ones(len(texts), bool))

    def rows(self, name: str) -> slice:
        number = self.numbers.get(name)
        return slice(0) if number is None else slice(self._firsts[number], self._firsts[number + 1])

    def passage(self, row: int) -> tuple[str, int]:
        """The row's document, and which of its passages it is."""
        return self.documents[self.owners[row]], row - self._firsts[self.owners[row]]

    def holders(self, term: str) -> tuple[Ints, Ints]:
        """The live rows that hold a term, and how often each does."""
        column = self._columns.get(term)
        span = slice(0) if column is None else slice(self._starts[column], self._starts[column + 1])
        rows, counts = self._rows[span], self._counts[span]
        if not self._replaced:
            return rows, counts
        added = np.array(self._added.get(term, ()), np.int32)
        rows, counts = np.append(rows, added[::2]), np.append(counts, added[1::2])
        live = self.is_live[rows]
        return rows[live], counts[live]

    def asked(self, query: str) -> Counter[str]:
        return query_terms(query, self._split)


class Bm25Scale:
    """BM25's weight of a term in each of some texts, of which only the live ones count."""

    def __init__(self, lengths: Ints, is_live: NDArray[np.bool_], k1: float = 1.2, b: float = 0.75) -> None:
        self._size, self._k1 = int(is_live.sum()), k1
        mean = int(lengths[is_live].sum()) / max(1, self._size)
        self._damping = k1 * (1 - b + b * lengths / (mean or 1))

    def idf(self, holders: int) -> float:
        # Rounded, because the last bit of a logarithm differs between machines.
        return round(math.log1p((self._size - holders + 0.5) / (holders + 0.5)), 6)

    def weights(self, rows: Ints, counts: Ints) -> Scores:
        weights: Scores = self.idf(len(rows)) * (self._k1 + 1) * counts / (counts + self._damping[rows])
        return weights

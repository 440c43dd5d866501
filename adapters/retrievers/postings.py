"""An inverted index over the passages of documents, which supports replacing single documents."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from runner.contract import Corpus, Document

from ..words import WORD, identifier_terms, query_terms
from .lexical import Split, count_terms

Ints = NDArray[np.int32]
Scores = NDArray[np.float64]
Passages = Callable[[Document], Sequence[str]]

# Once this share of the documents has been replaced, rebuilding is quicker than patching.
_REBUILD_SHARE = 0.1
# However small the corpus, this many replacements are patched.
_MIN_PATCHES = 50


class Postings:
    """Each passage is a row. Rows are numbered in insertion order, so they must not be used to break ties."""

    def __init__(self, corpus: Corpus, passages: Passages, split: Split = identifier_terms) -> None:
        self._split = split
        self._build(corpus, passages)

    def _build(self, corpus: Corpus, passages: Passages) -> None:
        by_document = [passages(document) for document in corpus]
        terms = count_terms([text for texts in by_document for text in texts], self._split)
        self._columns = terms.columns
        self._starts = terms.starts
        self._rows = terms.rows
        self._counts = terms.counts
        self.lengths = terms.lengths
        # False for the rows of documents that have been replaced or removed.
        self.is_live = np.ones(len(self.lengths), bool)
        self.documents = [document.id for document in corpus]
        # The index in `documents` of each live document, and of each row's document.
        self.document_numbers = {path: number for number, path in enumerate(self.documents)}
        sizes = [len(texts) for texts in by_document]
        self.row_documents: Ints = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        self._first_rows = [0, *np.cumsum(sizes, dtype=int).tolist()]
        # Postings added since the last build, as a flat list of row, count, row, count... for each term.
        self._added: dict[str, list[int]] = {}
        self._replaced = 0

    def update(self, corpus: Corpus, changed: Sequence[str], passages: Passages) -> None:
        self._replaced += len(changed)
        if self._replaced > max(_MIN_PATCHES, len(corpus) * _REBUILD_SHARE):
            self._build(corpus, passages)
            return
        for path in changed:
            self.is_live[self.rows(path)] = False
            self.document_numbers.pop(path, None)
            if path in corpus:
                self._add(path, passages(corpus[path]))

    def _add(self, path: str, texts: Sequence[str]) -> None:
        lengths = []
        for row, text in enumerate(texts, len(self.lengths)):
            counts = Counter(chain.from_iterable(map(self._split, WORD.findall(text))))
            for term, count in counts.items():
                self._added.setdefault(term, []).extend((row, count))
            lengths.append(counts.total())
        number = len(self.documents)
        self.document_numbers[path] = number
        self.documents.append(path)
        self._first_rows.append(self._first_rows[-1] + len(texts))
        self.lengths = np.append(self.lengths, np.array(lengths, np.int32))
        self.row_documents = np.append(self.row_documents, np.full(len(texts), number, np.int32))
        self.is_live = np.append(self.is_live, np.ones(len(texts), bool))

    def rows(self, path: str) -> slice:
        number = self.document_numbers.get(path)
        return slice(0) if number is None else slice(self._first_rows[number], self._first_rows[number + 1])

    def passage(self, row: int) -> tuple[str, int]:
        """Returns the row's document id, and the index of the passage within that document."""
        number = self.row_documents[row]
        return self.documents[number], row - self._first_rows[number]

    def lookup(self, term: str) -> tuple[Ints, Ints]:
        """Returns the live rows that contain a term, and the term's count in each."""
        column = self._columns.get(term)
        span = slice(0) if column is None else slice(self._starts[column], self._starts[column + 1])
        rows = self._rows[span]
        counts = self._counts[span]
        if not self._replaced:
            return rows, counts
        added = np.array(self._added.get(term, ()), np.int32)
        rows = np.append(rows, added[::2])
        counts = np.append(counts, added[1::2])
        live = self.is_live[rows]
        return rows[live], counts[live]

    def query_terms(self, query: str) -> Counter[str]:
        return query_terms(query, self._split)


class Bm25Scorer:
    """Computes a term's BM25 weight in each row. Only live rows count towards the statistics."""

    def __init__(self, lengths: Ints, is_live: NDArray[np.bool_], k1: float = 1.2, b: float = 0.75) -> None:
        self._size = int(is_live.sum())
        self._k1 = k1
        mean_length = int(lengths[is_live].sum()) / max(1, self._size)
        self._damping = k1 * (1 - b + b * lengths / (mean_length or 1))

    def idf(self, document_frequency: int) -> float:
        # Rounded, because the last bit of a logarithm differs between machines.
        return round(math.log1p((self._size - document_frequency + 0.5) / (document_frequency + 0.5)), 6)

    def weights(self, rows: Ints, counts: Ints) -> Scores:
        weights: Scores = self.idf(len(rows)) * (self._k1 + 1) * counts / (counts + self._damping[rows])
        return weights

"""BM25 over any list of texts."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..words import WORD, identifier_terms, query_terms

Split = Callable[[str], Sequence[str]]


def count_terms(texts: Sequence[str], split: Split = identifier_terms) -> tuple[Any, dict[str, int]]:
    """Returns a sparse text-by-term matrix of counts, and the column of each term."""
    # Counting identifiers and then splitting each distinct one is far cheaper than splitting
    # every occurrence. The extra identifier keeps the vocabulary from being empty.
    by_identifier, identifiers = _count_matrix(map(WORD.findall, [*texts, "x"]))
    by_term, vocabulary = _count_matrix(map(split, identifiers))
    order = sorted(range(len(vocabulary)), key=vocabulary.__getitem__)
    counts = (by_identifier[:-1] @ by_term[:, order]).tocsc()
    return counts, {vocabulary[old]: new for new, old in enumerate(order)}


def _count_matrix(rows: Iterable[Sequence[str]]) -> tuple[Any, list[str]]:
    """Replaces scikit-learn's CountVectorizer, whose import takes longer than indexing most corpora."""
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    columns = array("i")
    row_starts = [0]
    for words in rows:
        columns.extend(map(vocabulary.__getitem__, words))
        row_starts.append(len(columns))
    shape = (len(row_starts) - 1, len(vocabulary))
    matrix = csr_matrix((np.ones(len(columns), np.int32), np.array(columns, np.int32), row_starts), shape)
    matrix.sum_duplicates()
    return matrix, list(vocabulary)


class Bm25Index:
    def __init__(self, texts: Sequence[str], k1: float = 1.2, b: float = 0.75) -> None:
        counts, self._columns = count_terms(texts)
        lengths = np.asarray(counts.sum(axis=1)).ravel()
        damping = k1 * (1 - b + b * lengths / (lengths.mean() or 1))
        document_frequency = np.diff(counts.indptr)
        # Rounded, because the last bit of a logarithm differs between machines.
        self._idf = np.log1p((len(texts) - document_frequency + 0.5) / (document_frequency + 0.5)).round(6)
        self._starts = counts.indptr
        self._rows = counts.indices
        saturation = counts.data * (k1 + 1) / (counts.data + damping[counts.indices])
        self._saturation = saturation.astype(np.float32)
        self._size = len(texts)

    def query_weights(self, query: str) -> dict[str, float]:
        """Weights each known term of the query by its IDF times its count in the query."""
        counts = query_terms(query)
        return {
            term: frequency * self.idf(term) for term, frequency in counts.items() if term in self._columns
        }

    def vocabulary(self) -> list[str]:
        return sorted(self._columns)

    def idf(self, term: str) -> float:
        return float(self._idf[self._columns[term]])

    def scores(self, weights: dict[str, float]) -> NDArray[np.float64]:
        scores = np.zeros(self._size)
        for term, weight in weights.items():
            column = slice(self._starts[self._columns[term]], self._starts[self._columns[term] + 1])
            scores[self._rows[column]] += weight * self._saturation[column].astype(np.float64)
        return scores


def top_rows_with_ties(scores: NDArray[np.float64], k: int) -> list[int]:
    """Returns the rows of the k best positive scores, and any that tie with the last, in row order."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    best: list[int] = rows.tolist()
    return best


def top_rows(scores: NDArray[np.float64], k: int) -> list[int]:
    """Returns the rows of the k best positive scores, best first. Ties go to the earlier row."""
    rows = np.array(top_rows_with_ties(scores, k), np.intp)
    best: list[int] = rows[np.argsort(-scores[rows], kind="stable")][:k].tolist()
    return best

"""BM25 over any list of texts."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..words import WORD, query_terms, terms

Split = Callable[[str], Sequence[str]]


def count_terms(texts: Sequence[str], split: Split = terms) -> tuple[Any, dict[str, int]]:
    """A sparse matrix with a row for each text and a column for each term, and each term's column."""
    # Counting identifiers and then splitting each distinct one is far cheaper than splitting
    # every occurrence. The extra identifier keeps the vocabulary from being empty.
    by_identifier, identifiers = _counted(map(WORD.findall, [*texts, "x"]))
    by_term, vocabulary = _counted(map(split, identifiers))
    order = sorted(range(len(vocabulary)), key=vocabulary.__getitem__)
    counts = (by_identifier[:-1] @ by_term[:, order]).tocsc()
    return counts, {vocabulary[old]: new for new, old in enumerate(order)}


def _counted(rows: Iterable[Sequence[str]]) -> tuple[Any, list[str]]:
    """scikit-learn's vectorizer does the same, but takes longer to import than most corpora to index."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    columns, starts = array("i"), [0]
    for words in rows:
        columns.extend(map(numbers.__getitem__, words))
        starts.append(len(columns))
    shape = (len(starts) - 1, len(numbers))
    matrix = csr_matrix((np.ones(len(columns), np.int32), np.array(columns, np.int32), starts), shape)
    matrix.sum_duplicates()
    return matrix, list(numbers)


class Bm25Index:
    def __init__(self, texts: Sequence[str], k1: float = 1.2, b: float = 0.75) -> None:
        counts, self._columns = count_terms(texts)
        lengths = np.asarray(counts.sum(axis=1)).ravel()
        damping = k1 * (1 - b + b * lengths / (lengths.mean() or 1))
        holders = np.diff(counts.indptr)
        # Rounded, because the last bit of a logarithm differs between machines.
        self._idf = np.log1p((len(texts) - holders + 0.5) / (holders + 0.5)).round(6)
        self._starts, self._rows = counts.indptr, counts.indices
        self._saturation = (counts.data * (k1 + 1) / (counts.data + damping[counts.indices])).astype(
            np.float32
        )
        self._size = len(texts)

    def weights(self, query: str) -> dict[str, float]:
        """Each known term of the query: its rarity, times how often it is asked for."""
        asked = query_terms(query)
        return {t: n * float(self._idf[self._columns[t]]) for t, n in asked.items() if t in self._columns}

    def vocabulary(self) -> list[str]:
        return sorted(self._columns)

    def rarity(self, term: str) -> float:
        return float(self._idf[self._columns[term]])

    def scores(self, weights: dict[str, float]) -> NDArray[np.float64]:
        scores = np.zeros(self._size)
        for term, weight in weights.items():
            column = slice(self._starts[self._columns[term]], self._starts[self._columns[term] + 1])
            scores[self._rows[column]] += weight * self._saturation[column].astype(np.float64)
        return scores


def best_rows(scores: NDArray[np.float64], k: int) -> list[int]:
    """In the order of the rows: those of the k best scores above zero, with all that tie with the last."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    found: list[int] = rows.tolist()
    return found


def top(scores: NDArray[np.float64], k: int) -> list[int]:
    """The rows of the k best scores above zero. Of equal scores, the earlier row wins."""
    rows = np.array(best_rows(scores, k), np.intp)
    found: list[int] = rows[np.argsort(-scores[rows], kind="stable")][:k].tolist()
    return found

"""BM25 over any list of texts."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..words import find_words, identifier_terms, query_terms

Ints = NDArray[np.int32]
Split = Callable[[str], Sequence[str]]


@dataclass(frozen=True)
class TermCounts:
    """A sparse text-by-term matrix, stored by column. Importing SciPy's takes longer than most indexing."""

    # The column of each term, in the terms' order.
    columns: dict[str, int]
    # A column's entries in `rows` and `counts` reach from its start to that of the next column.
    starts: Ints
    rows: Ints
    counts: Ints
    # The number of terms in each text.
    lengths: Ints

    def matrix(self) -> Any:
        from scipy.sparse import csc_matrix

        return csc_matrix((self.counts, self.rows, self.starts), (len(self.lengths), len(self.columns)))


def count_terms(texts: Sequence[str], split: Split = identifier_terms) -> TermCounts:
    # Splitting each distinct identifier is far cheaper than splitting every occurrence.
    # The extra identifier keeps the vocabulary from being empty.
    words, text_sizes, identifiers = _number_words(map(find_words, [*texts, "x"]))
    terms, term_counts, vocabulary = _number_words(map(split, identifiers))
    columns = {term: column for column, term in enumerate(sorted(vocabulary))}
    term_columns = np.array([columns[term] for term in vocabulary], np.int64)[terms]

    # A key for each term of each word has the column in its high half and the row in its low half.
    words = words[:-1]
    keys = (term_columns << 32)[_group_members(term_counts, words)]
    keys |= np.arange(len(texts), dtype=np.int32).repeat(text_sizes[:-1]).repeat(term_counts[words])
    # These arrays are the peak of an arm's memory, and np.unique would make two more copies.
    keys.sort()
    is_first = np.ones(len(keys) + 1, bool)
    is_first[1:-1] = keys[1:] != keys[:-1]
    keys = keys[is_first[:-1]]
    counts = np.diff(np.flatnonzero(is_first)).astype(np.int32)

    starts = np.searchsorted(keys, np.arange(len(columns) + 1, dtype=np.int64) << 32).astype(np.int32)
    rows = keys.astype(np.int32)
    return TermCounts(columns, starts, rows, counts, np.bincount(rows, counts, len(texts)).astype(np.int32))


def _group_members(sizes: Ints, groups: Ints) -> Ints:
    """Of consecutive groups with these sizes, returns the positions of the given groups' members."""
    shifts = np.cumsum(sizes, dtype=np.int32)[groups] - np.cumsum(sizes[groups], dtype=np.int32)
    positions: Ints = shifts.repeat(sizes[groups])
    positions += np.arange(len(positions), dtype=np.int32)
    return positions


def _number_words(groups: Iterable[Sequence[str]]) -> tuple[Ints, Ints, list[str]]:
    """Returns the number of each word in order, the size of each group, and the word for each number."""
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    numbers = array("i")
    sizes = []
    for words in groups:
        numbers.fromlist(list(map(vocabulary.__getitem__, words)))
        sizes.append(len(words))
    return np.asarray(numbers, np.int32), np.array(sizes, np.int32), list(vocabulary)


class Bm25Index:
    def __init__(self, texts: Sequence[str], k1: float = 1.2, b: float = 0.75) -> None:
        terms = count_terms(texts)
        self._columns = terms.columns
        lengths = terms.lengths
        damping = k1 * (1 - b + b * lengths / (lengths.mean() or 1))
        document_frequency = np.diff(terms.starts)
        # Rounded, because the last bit of a logarithm differs between machines.
        self._idf = np.log1p((len(texts) - document_frequency + 0.5) / (document_frequency + 0.5)).round(6)
        self._starts = terms.starts
        self._rows = terms.rows
        saturation = terms.counts * (k1 + 1) / (terms.counts + damping[terms.rows])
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

"""TF-IDF vectors, for documents and for queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

from ..words import query_terms
from .lexical import count_terms


class TermWeights:
    def __init__(self, texts: Sequence[str]) -> None:
        counts, self._columns = count_terms(texts)
        transformer = TfidfTransformer(sublinear_tf=True)
        # A row for each text, of length 1.
        self.matrix = transformer.fit_transform(counts).tocsc()
        self._idf = transformer.idf_

    def asked(self, query: str) -> dict[str, float]:
        counts = query_terms(query)
        known = {term: times for term, times in counts.items() if term in self._columns}
        return {
            t: round(float((1 + np.log(times)) * self._idf[self._columns[t]]), 6)
            for t, times in known.items()
        }

    def vector(self, asked: dict[str, float]) -> Any:
        columns = [self._columns[term] for term in asked]
        return csr_matrix((list(asked.values()), columns, [0, len(columns)]), (1, len(self._columns)))

"""TF-IDF vectors, for documents and for queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

from ..words import query_terms
from .lexical import count_terms


class TfidfModel:
    def __init__(self, texts: Sequence[str]) -> None:
        terms = count_terms(texts)
        self._columns = terms.columns
        transformer = TfidfTransformer(sublinear_tf=True)
        # One row of unit length for each text.
        self.matrix = transformer.fit_transform(terms.matrix()).tocsc()
        self._idf = transformer.idf_

    def query_weights(self, query: str) -> dict[str, float]:
        weights = {}
        for term, count in query_terms(query).items():
            if term in self._columns:
                weights[term] = round(float((1 + np.log(count)) * self._idf[self._columns[term]]), 6)
        return weights

    def vector(self, weights: dict[str, float]) -> Any:
        columns = [self._columns[term] for term in weights]
        return csr_matrix((list(weights.values()), columns, [0, len(columns)]), (1, len(self._columns)))

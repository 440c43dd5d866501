"""Latent semantic analysis: TF-IDF reduced by a truncated SVD. Ties go to the smaller id."""

from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from runner.contract import Corpus, Hit

from ..settings import at_least
from .lexical import top_rows
from .saved import restore, save
from .term_weights import TfidfModel
from .windows import query_window

# Linear algebra libraries differ in their last digits, which must not decide a rank.
_DIGITS = 5


class Lsa:
    def __init__(self, dimensions: int = 256, window: int = 40) -> None:
        self._dimensions = at_least("dimensions", dimensions, 1)
        self._window = at_least("window", window, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._model = TfidfModel([f"{document.id}\n{document.text}" for document in corpus])
        matrix = self._model.matrix
        left, singular_values, _ = randomized_svd(
            matrix, min(self._dimensions, *matrix.shape), random_state=0
        )
        kept = singular_values > 1e-8
        # A query is folded in through the documents, so no vector is stored for each term.
        self._folding = left[:, kept] / singular_values[kept]
        self._vectors = normalize(left[:, kept] * singular_values[kept]) if kept.any() else self._folding
        save(folder, (self._model, self._folding, self._vectors))

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._model, self._folding, self._vectors = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        weights = self._model.query_weights(query)
        vector = self._model.vector(weights)
        folded = (self._model.matrix[:, vector.indices] @ vector.data) @ self._folding
        scores = (self._vectors @ folded / (np.linalg.norm(folded) or 1)).round(_DIGITS)
        documents = [self._corpus.documents[row] for row in top_rows(scores, k)]
        return [query_window(document, query, weights, self._window, "lsa") for document in documents]

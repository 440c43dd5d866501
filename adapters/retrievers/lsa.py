"""Latent semantic analysis: TF-IDF reduced by a truncated SVD. Equal scores go to the smaller id."""

from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from runner.contract import Corpus, Hit

from ..settings import at_least
from .lexical import top
from .saved import restore, save
from .term_weights import TermWeights
from .windows import window_for

# Linear algebra libraries differ in their last digits, which must not decide a rank.
_DIGITS = 5


class Lsa:
    def __init__(self, dimensions: int = 256, window: int = 40) -> None:
        self._dimensions = at_least("dimensions", dimensions, 1)
        self._window = at_least("window", window, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._weights = TermWeights([f"{document.id}\n{document.text}" for document in corpus])
        matrix = self._weights.matrix
        left, strengths, _ = randomized_svd(matrix, min(self._dimensions, *matrix.shape), random_state=0)
        kept = strengths > 1e-8
        # A query is folded in through the documents, so no vector is stored for each term.
        self._folding = left[:, kept] / strengths[kept]
        self._vectors = normalize(left[:, kept] * strengths[kept]) if kept.any() else self._folding
        save(folder, (self._weights, self._folding, self._vectors))

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._weights, self._folding, self._vectors = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        asked = self._weights.asked(query)
        vector = self._weights.vector(asked)
        folded = (self._weights.matrix[:, vector.indices] @ vector.data) @ self._folding
        scores = (self._vectors @ folded / (np.linalg.norm(folded) or 1)).round(_DIGITS)
        return [
            window_for(self._corpus.documents[r], query, asked, self._window, "lsa") for r in top(scores, k)
        ]

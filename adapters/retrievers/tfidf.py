"""Ranks whole documents by the cosine similarity of their TF-IDF vectors. Ties go to the smaller id."""

from pathlib import Path

from runner.contract import Corpus, Hit

from ..settings import at_least
from .lexical import top_rows
from .saved import restore, save
from .term_weights import TfidfModel
from .windows import query_window


class Tfidf:
    def __init__(self, window: int = 40) -> None:
        self._window = at_least("window", window, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._model = TfidfModel([f"{document.id}\n{document.text}" for document in corpus])
        save(folder, self._model)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._model = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        weights = self._model.query_weights(query)
        vector = self._model.vector(weights)
        scores = (self._model.matrix[:, vector.indices] @ vector.data).round(9)
        documents = [self._corpus.documents[row] for row in top_rows(scores, k)]
        return [query_window(document, query, weights, self._window, "tfidf") for document in documents]

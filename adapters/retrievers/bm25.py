"""BM25 over whole documents. Ties go to the smaller id."""

from pathlib import Path

from runner.contract import Corpus, Hit

from ..settings import at_least, between
from .lexical import Bm25Index, top_rows
from .saved import restore, save
from .windows import query_window


class Bm25:
    def __init__(self, k1: float = 1.2, b: float = 0.75, window: int = 40) -> None:
        self._k1 = between("k1", k1, 0, 100)
        self._b = between("b", b, 0, 1)
        self._window = at_least("window", window, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._index = Bm25Index([f"{document.id}\n{document.text}" for document in corpus], self._k1, self._b)
        save(folder, self._index)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._index = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        weights = self._index.query_weights(query)
        documents = [self._corpus.documents[row] for row in top_rows(self._index.scores(weights), k)]
        return [query_window(document, query, weights, self._window, "bm25") for document in documents]

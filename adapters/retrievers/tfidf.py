"""The cosine of TF-IDF vectors of whole documents. Equal scores go to the smaller id."""

from pathlib import Path

from runner.contract import Corpus, Hit

from ..settings import at_least
from .lexical import top
from .saved import restore, save
from .term_weights import TermWeights
from .windows import window_for


class Tfidf:
    def __init__(self, window: int = 40) -> None:
        self._window = at_least("window", window, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._weights = TermWeights([f"{document.id}\n{document.text}" for document in corpus])
        save(folder, self._weights)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus, self._weights = corpus, restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        asked = self._weights.asked(query)
        vector = self._weights.vector(asked)
        scores = (self._weights.matrix[:, vector.indices] @ vector.data).round(9)
        return [
            window_for(self._corpus.documents[r], query, asked, self._window, "tfidf") for r in top(scores, k)
        ]

"""Ranks passages by the cosine similarity of their embeddings. Ties go to the smaller id and line."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from runner.contract import Corpus, Hit

from ...passages import passage_spans, passage_text
from ...settings import at_least
from ..saved import restore, save
from .embedder import Embedder
from .vector_cache import Vectors

# The last digits vary with the batch and the processor, and must not decide a rank.
_DIGITS = 4


class Dense:
    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        revision: str | None = None,
        lines: int = 30,
        cache_vectors: bool = True,
    ) -> None:
        self._lines = at_least("lines", lines, 1)
        self._embedder = Embedder(model, revision, cache_vectors)
        self._by_document: dict[str, list[tuple[Hit, Vectors]]] = {}

    @property
    def caveats(self) -> list[str]:
        return self._embedder.caveats

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._embedder.open()
        self.update(corpus, [document.id for document in corpus])
        save(folder, self._by_document)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._embedder.open()
        self._by_document = restore(folder)
        self.update(corpus, [])

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        spans = [
            (path, span)
            for path in changed
            if path in corpus
            for span in passage_spans(corpus[path], self._lines)
        ]
        texts = [f"{path}\n{passage_text(corpus[path], span)}" for path, span in spans]
        self._by_document |= {path: [] for path in changed}
        for (path, span), vector in zip(spans, self._embedder.embed_documents(texts), strict=True):
            self._by_document[path].append((Hit(path, *span, via="dense"), vector))
        passages = [passage for document in corpus for passage in self._by_document[document.id]]
        self._hits = [hit for hit, _ in passages]
        self._matrix = np.array([vector for _, vector in passages], np.float32)

    def search(self, query: str, k: int) -> list[Hit]:
        if not self._hits or not query.strip():
            return []
        scores = (self._matrix @ self._embedder.embed_query(query)).round(_DIGITS)
        best: dict[str, Hit] = {}
        for row in np.argsort(-scores, kind="stable"):
            best.setdefault(self._hits[row].document, self._hits[row])
            if len(best) == k:
                break
        return list(best.values())

    def close(self) -> None:
        self._embedder.close()

"""The cosine between a query's embedding and each passage's. Equal scores go to the smaller id and line."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from runner.contract import Corpus, Hit

from ...passages import passage_spans, passage_text
from ...settings import at_least
from ..saved import restore, save
from .models import load_model, model_digest
from .vector_cache import VectorCache, Vectors

# Arithmetic differs in its last digits with the batch and the processor, which should not decide a rank.
_DIGITS = 4
# No model reads more than this, so nothing is lost by not tokenising the rest.
MAX_CHARACTERS = 32_000


class Dense:
    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        revision: str | None = None,
        lines: int = 30,
        cache_vectors: bool = True,
    ) -> None:
        self._lines, self._name, self._revision = at_least("lines", lines, 1), str(model), revision
        self._is_cached = cache_vectors
        self._by_document: dict[str, tuple[list[tuple[int, int]], list[Vectors]]] = {}
        self._cache: VectorCache | None = None

    @property
    def caveats(self) -> list[str]:
        embedded, borrowed = self._cache.counts if self._cache else (0, 0)
        if not borrowed:
            return []
        return [
            f"{borrowed:,} of {embedded + borrowed:,} vectors came from the cache, so index and update times"
            " are too low; retriever.cache_vectors=false times them all"
        ]

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._start()
        self.update(corpus, [document.id for document in corpus])
        save(folder, self._by_document)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._start()
        self._by_document = restore(folder)
        self.update(corpus, [])

    def _start(self) -> None:
        self._model = load_model("SentenceTransformer", self._name, self._revision)
        self._cache = VectorCache(model_digest(self._model) if self._is_cached else None, self._embed)

    def _embed(self, texts: list[str]) -> Vectors:
        vectors = self._model.encode_document(texts, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float16)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        assert self._cache
        spans = {name: passage_spans(corpus[name], self._lines) for name in changed if name in corpus}
        texts = [
            f"{n}\n{passage_text(corpus[n], span)}"[:MAX_CHARACTERS]
            for n, found in spans.items()
            for span in found
        ]
        vectors = iter(self._cache.vectors(texts))
        self._by_document |= {name: (found, [next(vectors) for _ in found]) for name, found in spans.items()}
        self._by_document = {document.id: self._by_document[document.id] for document in corpus}
        self._hits = [
            Hit(name, *span, via="dense") for name, (found, _) in self._by_document.items() for span in found
        ]
        self._matrix = np.array([v for _, found in self._by_document.values() for v in found], np.float32)

    def search(self, query: str, k: int) -> list[Hit]:
        if not self._hits or not query.strip():
            return []
        asked = self._model.encode_query(
            query[:MAX_CHARACTERS], normalize_embeddings=True, show_progress_bar=False
        )
        best: dict[str, Hit] = {}
        for row in np.argsort(-(self._matrix @ asked).round(_DIGITS), kind="stable"):
            best.setdefault(self._hits[row].document, self._hits[row])
            if len(best) == k:
                break
        return list(best.values())

    def close(self) -> None:
        if self._cache:
            self._cache.close()

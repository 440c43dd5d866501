"""An embedding model with a cache of document vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .models import load_model, model_digest
from .vector_cache import VectorCache, Vectors

# No model reads more than this, so the rest need not be tokenised.
MAX_CHARACTERS = 32_000
_OPTIONS = {"normalize_embeddings": True, "show_progress_bar": False}


class Embedder:
    def __init__(self, model: str, revision: str | None, is_cached: bool) -> None:
        self._name = str(model)
        self._revision = revision
        self._is_cached = is_cached
        self._cache: VectorCache | None = None

    def open(self) -> None:
        self._model = load_model("SentenceTransformer", self._name, self._revision)
        self._cache = VectorCache(model_digest(self._model) if self._is_cached else None, self._embed)

    def _embed(self, texts: list[str]) -> Vectors:
        return np.asarray(self._model.encode_document(texts, **_OPTIONS), np.float16)

    def embed_documents(self, texts: Sequence[str]) -> list[Vectors]:
        assert self._cache
        return self._cache.vectors([text[:MAX_CHARACTERS] for text in texts])

    def embed_query(self, text: str) -> Any:
        return self._model.encode_query(text[:MAX_CHARACTERS], **_OPTIONS)

    @property
    def caveats(self) -> list[str]:
        embedded, reused = self._cache.counts if self._cache else (0, 0)
        if not reused:
            return []
        return [
            f"{reused:,} of {embedded + reused:,} vectors came from the cache, so index and update times"
            " are too low; retriever.cache_vectors=false times them all"
        ]

    def close(self) -> None:
        if self._cache:
            self._cache.close()

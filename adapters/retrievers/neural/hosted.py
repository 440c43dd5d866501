"""Dense retrieval with embeddings from the cell's provider. Every request is recorded in the ledger."""

from collections.abc import Sequence

import numpy as np

from runner.contract import Metered

from ...settings import at_least
from .dense import Dense
from .vector_cache import Vectors

# These stay within OpenAI's limits of 8,192 tokens per text and 300,000 per request, even at one token
# per character.
_MAX_CHARACTERS = 4000
_BATCH_SIZE = 64


class _HostedEmbedder:
    caveats: tuple[str, ...] = ()

    def __init__(self, meter: Metered) -> None:
        self._meter = meter

    def embed_documents(self, texts: Sequence[str]) -> list[Vectors]:
        vectors = []
        for start in range(0, len(texts), _BATCH_SIZE):
            batch = [text[:_MAX_CHARACTERS] for text in texts[start : start + _BATCH_SIZE]]
            for embedding in self._meter.embed(batch):
                vector = np.asarray(embedding, np.float32)
                vectors.append((vector / (np.linalg.norm(vector) or 1)).astype(np.float16))
        return vectors

    def embed_query(self, text: str) -> Vectors:
        return self.embed_documents([text])[0]

    def open(self) -> None:
        pass

    close = open


class Hosted(Dense):
    def __init__(self, meter: Metered, lines: int = 30) -> None:
        self._lines = at_least("lines", lines, 1)
        self._embedder = _HostedEmbedder(meter)  # type: ignore[assignment]
        self._by_document = {}

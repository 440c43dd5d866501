"""Dense retrieval with the cell's own provider. Every embedding is a row of the ledger."""

from collections.abc import Sequence

import numpy as np

from runner.contract import Metered

from ...settings import at_least
from .dense import Dense
from .vector_cache import Vectors

# Within OpenAI's limits of 8,192 tokens a text and 300,000 a request, even at a token a character.
_MAX_CHARACTERS, _BATCH = 4000, 64


class _Embedder:
    caveats: tuple[str, ...] = ()

    def __init__(self, meter: Metered) -> None:
        self._meter = meter

    def documents(self, texts: Sequence[str]) -> list[Vectors]:
        batches = (
            [text[:_MAX_CHARACTERS] for text in texts[n : n + _BATCH]] for n in range(0, len(texts), _BATCH)
        )
        vectors = (np.asarray(vector, np.float32) for batch in batches for vector in self._meter.embed(batch))
        return [(vector / (np.linalg.norm(vector) or 1)).astype(np.float16) for vector in vectors]

    def query(self, text: str) -> Vectors:
        return self.documents([text])[0]

    def open(self) -> None:
        pass

    close = open


class Hosted(Dense):
    def __init__(self, meter: Metered, lines: int = 30) -> None:
        self._lines, self._embedder = at_least("lines", lines, 1), _Embedder(meter)  # type: ignore[assignment]
        self._by_document = {}

"""The lexical hybrid and a dense retriever propose passages, and a cross-encoder reads each with the query.

Equal scores go to the smaller id.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from runner.contract import Corpus, Hit

from ...passages import passage_text
from ...settings import at_least, between
from ..fusion import fused
from ..hybrid.retriever import Hybrid
from ..lexical import top
from ..postings import Scores
from .dense import Dense
from .embedder import MAX_CHARACTERS
from .models import load_model

# A cross-encoder shares its input between the query and the passage, and an issue would fill it alone.
_QUERY_CHARACTERS = 600


class HybridRerank:
    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2",
        candidates: int = 20,
        lexical_weight: float = 2,
        cache_vectors: bool = True,
    ) -> None:
        self._candidates, self._name = at_least("candidates", candidates, 1), str(reranker)
        self._lexical_weight = between("lexical_weight", lexical_weight, 0, 100)
        self._dense = Dense(model, cache_vectors=cache_vectors)
        self._parts: dict[str, Hybrid | Dense] = {"lexical": Hybrid(), "dense": self._dense}

    @property
    def caveats(self) -> list[str]:
        return self._dense.caveats

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._start(corpus)
        for name, part in self._parts.items():
            (folder / name).mkdir()
            part.index(corpus, folder / name)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._start(corpus)
        for name, part in self._parts.items():
            part.load(corpus, folder / name)

    def _start(self, corpus: Corpus) -> None:
        self._corpus, self._reranker = corpus, load_model("CrossEncoder", self._name, None)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        self._corpus = corpus
        for part in self._parts.values():
            part.update(corpus, changed)

    def search(self, query: str, k: int) -> list[Hit]:
        lexical, dense = (part.search(query, max(k, self._candidates)) for part in self._parts.values())
        hits = [*lexical, *dense]
        names = sorted({hit.document for hit in hits})
        if not names:
            return []
        pairs = [(query[:_QUERY_CHARACTERS], self._text(hit)) for hit in hits]
        read = np.asarray(self._reranker.predict(pairs, show_progress_bar=False), float).round(3)
        reranked = [hits[row] for row in np.argsort(-read, kind="stable")]
        rankings = ((self._lexical_weight, lexical), (1, dense), (1, reranked))
        scores = fused(((weight, _places(ranked, names)) for weight, ranked in rankings), len(names))
        best = {hit.document: hit for hit in reversed(reranked)}
        return [replace(best[names[row]], via="rerank") for row in top(scores.round(12), k)]

    def _text(self, hit: Hit) -> str:
        text = passage_text(self._corpus[hit.document], (hit.start or 1, hit.end or 0))
        return f"{hit.document}\n{text}"[:MAX_CHARACTERS]

    def close(self) -> None:
        self._dense.close()


def _places(ranked: Sequence[Hit], names: Sequence[str]) -> Scores:
    """Falling scores in the order given, and 0 for a document that is not there."""
    order = list(dict.fromkeys(hit.document for hit in ranked))
    return np.array([len(order) - order.index(name) if name in order else 0 for name in names], float)

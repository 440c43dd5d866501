"""BM25 over four views of each document: whole, by passage, by the names it defines, and by its path."""

from collections.abc import Mapping, Sequence

import numpy as np

from runner.contract import Corpus, Document

from ...definition_lines import definition_lines
from ...passages import passage_spans, passage_text
from ...stems import stems
from ..postings import Bm25Scale, Passages, Postings, Scores

PASSAGE_LINES = 40


def _names(document: Document) -> list[str]:
    return [" ".join(name for _, name in definition_lines(document))]


def _path(document: Document) -> list[str]:
    return [document.id.rpartition(".")[0] if document.language != "text" else document.id]


class Fields:
    """Every score array has one entry for each of `documents`, some of which may be gone."""

    def __init__(self, corpus: Corpus) -> None:
        # The first and last line of each document's passages.
        self.spans: dict[str, list[tuple[int, int]]] = {}
        self._postings = {name: Postings(corpus, view, stems) for name, view in self._views().items()}
        self._measure()

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        for name in changed:
            self.spans.pop(name, None)
        for field, view in self._views().items():
            self._postings[field].update(corpus, changed, view)
        self._measure()

    def _views(self) -> dict[str, Passages]:
        return {"text": self._passages, "names": _names, "path": _path}

    def _passages(self, document: Document) -> list[str]:
        self.spans[document.id] = passage_spans(document, PASSAGE_LINES)
        return [passage_text(document, span) for span in self.spans[document.id]]

    def _measure(self) -> None:
        self.text = text = self._postings["text"]
        self.documents, self.is_live = text.documents, self._postings["path"].is_live
        self._scales = {name: Bm25Scale(p.lengths, p.is_live) for name, p in self._postings.items()}
        self.lengths = np.bincount(text.owners, text.lengths, len(self.documents)).astype(np.int32)
        self._whole = Bm25Scale(self.lengths, self.is_live)

    def by_field(self, field: str, asked: Mapping[str, float]) -> Scores:
        postings, scale = self._postings[field], self._scales[field]
        scores = np.zeros(len(postings.lengths))
        for term, weight in asked.items():
            rows, counts = postings.holders(term)
            scores[rows] += weight * scale.weights(rows, counts)
        return scores

    def by_whole(self, asked: Mapping[str, float]) -> Scores:
        scores = np.zeros(len(self.documents))
        for term, weight in asked.items():
            rows, counts = self.text.holders(term)
            totals = np.bincount(self.text.owners[rows], counts).astype(np.int32)
            holders = np.flatnonzero(totals).astype(np.int32)
            scores[holders] += weight * self._whole.weights(holders, totals[holders])
        return scores

    def best_passages(self, scores: Scores) -> Scores:
        best = np.zeros(len(self.documents))
        np.maximum.at(best, self.text.owners, scores)
        return best

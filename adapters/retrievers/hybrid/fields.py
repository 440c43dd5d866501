"""BM25 over four views of each document: its whole text, its passages, its defined names and its path."""

from collections.abc import Mapping, Sequence

import numpy as np

from runner.contract import Corpus, Document

from ...definition_lines import definition_lines
from ...passages import passage_spans, passage_text
from ...stems import stems
from ..postings import Bm25Scorer, Passages, Postings, Scores

PASSAGE_LINES = 40


def _defined_names(document: Document) -> list[str]:
    return [" ".join(name for _, name in definition_lines(document))]


def _path(document: Document) -> list[str]:
    return [document.id.rpartition(".")[0] if document.language != "text" else document.id]


class FieldIndex:
    """Document scores have one entry for each of `documents`, which may include removed ones."""

    def __init__(self, corpus: Corpus) -> None:
        # The first and last line of each document's passages.
        self.spans: dict[str, list[tuple[int, int]]] = {}
        self._postings = {field: Postings(corpus, view, stems) for field, view in self._views().items()}
        self._refresh_statistics()

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        for path in changed:
            self.spans.pop(path, None)
        for field, view in self._views().items():
            self._postings[field].update(corpus, changed, view)
        self._refresh_statistics()

    def _views(self) -> dict[str, Passages]:
        return {"text": self._passages, "names": _defined_names, "path": _path}

    def _passages(self, document: Document) -> list[str]:
        self.spans[document.id] = passage_spans(document, PASSAGE_LINES)
        return [passage_text(document, span) for span in self.spans[document.id]]

    def _refresh_statistics(self) -> None:
        self.text = self._postings["text"]
        self.documents = self.text.documents
        self.is_live = self._postings["path"].is_live
        self._scorers = {
            field: Bm25Scorer(postings.lengths, postings.is_live)
            for field, postings in self._postings.items()
        }
        self.lengths = np.bincount(self.text.row_documents, self.text.lengths, len(self.documents)).astype(
            np.int32
        )
        self._document_scorer = Bm25Scorer(self.lengths, self.is_live)

    def field_scores(self, field: str, query_weights: Mapping[str, float]) -> Scores:
        """Returns a score for each passage if the field is "text", and otherwise for each document."""
        postings = self._postings[field]
        scorer = self._scorers[field]
        scores = np.zeros(len(postings.lengths))
        for term, weight in query_weights.items():
            rows, counts = postings.lookup(term)
            scores[rows] += weight * scorer.weights(rows, counts)
        return scores

    def document_scores(self, query_weights: Mapping[str, float]) -> Scores:
        scores = np.zeros(len(self.documents))
        for term, weight in query_weights.items():
            rows, counts = self.text.lookup(term)
            totals = np.bincount(self.text.row_documents[rows], counts).astype(np.int32)
            matching = np.flatnonzero(totals).astype(np.int32)
            scores[matching] += weight * self._document_scorer.weights(matching, totals[matching])
        return scores

    def best_passage_scores(self, passage_scores: Scores) -> Scores:
        best = np.zeros(len(self.documents))
        np.maximum.at(best, self.text.row_documents, passage_scores)
        return best

"""Rank fusion of lexical signals, with no neural model. Ties go to source before tests, then to the path."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from runner.contract import Corpus, Hit

from ...definition_lines import definition_lines
from ...settings import between
from ..fusion import fused
from ..postings import Scores, best_rows
from ..saved import restore, save, without_collection
from .fields import PASSAGE_LINES, Fields
from .mentions import Mentions


class Hybrid:
    def __init__(self, test_weight: float = 0.4) -> None:
        self._test_weight = between("test_weight", test_weight, 0.01, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        with without_collection():
            self._fields, self._mentions = Fields(corpus), Mentions(corpus)
            save(folder, (self._fields, self._mentions))
        self._use(corpus)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._fields, self._mentions = restore(folder)
        self._use(corpus)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        self._fields.update(corpus, changed)
        self._mentions.update(corpus, changed)
        self._use(corpus)

    def _use(self, corpus: Corpus) -> None:
        self._corpus = corpus
        is_test = [name in corpus and corpus[name].is_test for name in self._fields.documents]
        self._prior = np.where(is_test, self._test_weight, 1.0)

    def search(self, query: str, k: int) -> list[Hit]:
        fields, name = self._fields, query.strip().removesuffix("()")
        # A word that is repeated says a little more, not as many times more.
        asked = {term: 1 + math.log(times) for term, times in fields.text.asked(query).items()}
        passages = fields.by_field("text", asked)
        rankings = (
            (weight, scores * self._prior) for weight, scores in self._rankings(query, asked, passages)
        )
        scores = fused(rankings, len(fields.documents))
        # Where the whole query is a name, its definitions are the answer whatever else is said.
        defining = self._mentions.defining(name)
        scores[[fields.text.numbers[document] for document in defining]] += 1
        best = {
            fields.documents[row]: round(float(scores[row]), 12) for row in best_rows(scores.round(12), k)
        }
        ranked = sorted(
            best, key=lambda document: (-best[document], self._corpus[document].is_test, document)
        )
        return [
            self._definition(d, name) if d in defining else self._passage(d, passages) for d in ranked[:k]
        ]

    def _rankings(
        self, query: str, asked: Mapping[str, float], passages: Scores
    ) -> Iterator[tuple[float, Scores]]:
        fields = self._fields
        whole, best = fields.by_whole(asked), fields.best_passages(passages)
        yield from ((1, whole), (1, best))
        # An issue's first line is its title, which a long body would drown.
        first, _, body = query.strip().partition("\n")
        title = fields.text.asked(first) if body else asked
        if body:
            whole, best = fields.by_whole(title), fields.best_passages(fields.by_field("text", title))
        yield from (
            (1, whole),
            (1, best),
            (1, fields.by_field("path", title)),
            (0.5, fields.by_field("names", title)),
        )
        for votes in (self._mentions.definitions(query), self._mentions.paths(query)):
            scores = np.zeros(len(fields.documents))
            scores[[fields.text.numbers[document] for document in votes]] = list(votes.values())
            yield 1, scores

    def _definition(self, name: str, defined: str) -> Hit:
        document = self._corpus[name]
        line = next(line for line, found in definition_lines(document) if found == defined)
        return Hit(name, line, min(line + PASSAGE_LINES - 1, len(document.lines)), defined, "definition")

    def _passage(self, name: str, passages: Scores) -> Hit:
        scores = passages[self._fields.text.rows(name)]
        if not len(scores):
            return Hit(name, via="path")
        return Hit(name, *self._fields.spans[name][int(scores.argmax())], via="passage")

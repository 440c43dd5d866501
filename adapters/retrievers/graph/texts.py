"""BM25 over the graph's nodes, each with the text that is its own."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from runner.contract import Corpus, Document

from ...words import letters
from ..postings import Bm25Scale, Postings, best_rows
from .codebase import Codebase, Place
from .facts import MODULE, ParsedDefinition


class NodeTexts:
    def __init__(self, corpus: Corpus, code: Codebase) -> None:
        self._code = code
        self._postings = Postings(corpus, self._own_texts)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        self._postings.update(corpus, changed, self._own_texts)

    def holds(self, word: str) -> bool:
        return len(self._postings.holders(letters(word))[0]) > 0

    def best(self, query: str, k: int) -> tuple[dict[Place, float], dict[str, float]]:
        """The k best nodes and any that tie with the last, and the weight of each known term."""
        postings = self._postings
        scale = Bm25Scale(postings.lengths, postings.is_live)
        scores, weights = np.zeros(len(postings.lengths)), {}
        for term, times in postings.asked(query).items():
            rows, counts = postings.holders(term)
            if len(rows):
                scores[rows] += times * scale.weights(rows, counts)
                weights[term] = times * scale.idf(len(rows))
        found = {row: postings.passage(row) for row in best_rows(scores, k)}
        return {(name, n + MODULE): float(scores[row]) for row, (name, n) in found.items()}, weights

    def _own_texts(self, document: Document) -> list[str]:
        """For the file and then each definition: its path, name and lines, less those of the ones inside."""
        facts, lines = self._code.files[document.id], document.lines
        children: dict[int, list[ParsedDefinition]] = defaultdict(list)
        for definition in facts.definitions:
            children[definition.parent].append(definition)
        texts = []
        spans = [(1, len(lines)), *((definition.start, definition.end) for definition in facts.definitions)]
        for number, (start, end) in enumerate(spans, MODULE):
            own, at = [document.id, facts.qualified(number)], start - 1
            for child in children.get(number, ()):
                own += lines[at : child.start - 1]
                at = max(at, child.end)
            # In minified code thousands of definitions share one line, which each would repeat.
            texts.append("\n".join(own + lines[at:end])[: None if number == MODULE or end > start else 500])
        return texts

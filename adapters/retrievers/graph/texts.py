"""BM25 over the graph's nodes. A node's text excludes the definitions nested in it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from runner.contract import Corpus, Document

from ...words import spelling_key
from ..lexical import top_rows_with_ties
from ..postings import Bm25Scorer, Postings
from .codebase import Codebase, NodeId
from .facts import MODULE, ParsedDefinition

_MAX_ONE_LINER_CHARACTERS = 500


class NodeTextIndex:
    def __init__(self, corpus: Corpus, code: Codebase) -> None:
        self._code = code
        self._postings = Postings(corpus, self._node_texts)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        self._postings.update(corpus, changed, self._node_texts)

    def contains(self, word: str) -> bool:
        rows, _ = self._postings.lookup(spelling_key(word))
        return len(rows) > 0

    def search(self, query: str, k: int) -> tuple[dict[NodeId, float], dict[str, float]]:
        """Returns the scores of the k best nodes, including ties, and the weight of each known query term."""
        postings = self._postings
        scorer = Bm25Scorer(postings.lengths, postings.is_live)
        scores = np.zeros(len(postings.lengths))
        weights = {}
        for term, frequency in postings.query_terms(query).items():
            rows, counts = postings.lookup(term)
            if len(rows):
                scores[rows] += frequency * scorer.weights(rows, counts)
                weights[term] = frequency * scorer.idf(len(rows))
        best = {}
        for row in top_rows_with_ties(scores, k):
            document, passage = postings.passage(row)
            # Passage 0 is the file itself, and the definitions follow.
            best[document, MODULE + passage] = float(scores[row])
        return best, weights

    def _node_texts(self, document: Document) -> list[str]:
        """Returns the path, name and own lines of the file, and then of each definition."""
        facts = self._code.files[document.id]
        lines = document.lines
        children: dict[int, list[ParsedDefinition]] = defaultdict(list)
        for definition in facts.definitions:
            children[definition.parent].append(definition)
        texts = []
        spans = [(1, len(lines)), *((definition.start, definition.end) for definition in facts.definitions)]
        for number, (start, end) in enumerate(spans, MODULE):
            own_lines = [document.id, facts.qualified_name(number)]
            position = start - 1
            for child in children.get(number, ()):
                own_lines += lines[position : child.start - 1]
                position = max(position, child.end)
            text = "\n".join(own_lines + lines[position:end])
            # In minified code, thousands of definitions share one line, and each would repeat all of it.
            if number != MODULE and end <= start:
                text = text[:_MAX_ONE_LINER_CHARACTERS]
            texts.append(text)
        return texts

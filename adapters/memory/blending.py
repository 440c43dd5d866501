"""Merges a memory's votes for documents into a retriever's hits."""

from collections.abc import Mapping, Sequence

from runner.contract import Corpus, Hit

from ..retrievers.windows import best_window
from ..words import content_words

_WINDOW_LINES = 40


def blend_hits(
    query: str, hits: Sequence[Hit], votes: Mapping[str, float], corpus: Corpus, k: int, via: str
) -> list[Hit]:
    """Scores each document as 1 / rank plus its votes. Ties keep the retriever's order."""
    retrieved = list(dict.fromkeys(hit.document for hit in hits))
    scores = {path: 1 / rank for rank, path in enumerate(retrieved, 1)}
    for path in sorted(votes):
        if path in corpus and (path in scores or votes[path] > 0):
            scores[path] = scores.get(path, 0) + votes[path]
    order = sorted(scores, key=lambda path: -round(scores[path], 9))
    weights = {word.lower(): 1.0 for word in content_words(query)}
    added = [
        best_window(corpus[path], weights, _WINDOW_LINES, via) for path in order[:k] if path not in retrieved
    ]
    first_hits = {hit.document: hit for hit in reversed([*hits, *added])}
    merged = [first_hits[path] for path in order if path in first_hits]
    # A document's later hits keep their original positions, but never come before its first hit.
    for position, hit in enumerate(hits):
        first = first_hits[hit.document]
        if hit is not first:
            merged.insert(max(position, merged.index(first) + 1), hit)
    return merged[:k]

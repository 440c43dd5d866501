"""Merges what a memory speaks for into a retriever's hits."""

from collections.abc import Mapping, Sequence

from runner.contract import Corpus, Hit

from ..retrievers.windows import best_window
from ..words import content_words

_WINDOW = 40


def blended(
    query: str, hits: Sequence[Hit], votes: Mapping[str, float], corpus: Corpus, k: int, via: str
) -> list[Hit]:
    """A document scores 1 / its rank, plus its votes. Of equals, the retriever's order holds."""
    ranked = list(dict.fromkeys(hit.document for hit in hits))
    scores = {name: 1 / rank for rank, name in enumerate(ranked, 1)}
    for name in sorted(name for name in votes if name in corpus):
        if name in scores or votes[name] > 0:
            scores[name] = scores.get(name, 0) + votes[name]
    order = sorted(scores, key=lambda name: -round(scores[name], 9))
    words = dict.fromkeys((word.lower() for word in content_words(query)), 1.0)
    added = [best_window(corpus[name], words, _WINDOW, via) for name in order[:k] if name not in ranked]
    # A second hit in a document keeps its place behind the first hits that it followed.
    firsts = {hit.document: hit for hit in reversed([*hits, *added])}
    merged = [firsts[name] for name in order if name in firsts]
    for place, hit in enumerate(hits):
        if hit is not firsts[hit.document]:
            merged.insert(max(place, merged.index(firsts[hit.document]) + 1), hit)
    return merged[:k]

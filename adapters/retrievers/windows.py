"""Picks the lines of a document to read for some terms."""

from collections.abc import Mapping

from runner.contract import Document, Hit

from ..definition_lines import is_definition
from ..words import query_words

# Lines shown above a match that is no definition.
_LEAD = 3
# Matches looked at per term and document, as when piping grep through head.
_MAX_MATCHES = 100
# A line that defines a term is worth more than one that uses it.
_DEFINITION_BOOST = 1.5
_CANDIDATES = 25
# A long query's rarest terms are enough to place a window.
_WINDOW_TERMS = 12


def window_for(document: Document, query: str, weights: Mapping[str, float], window: int, via: str) -> Hit:
    """The best window for an index's terms. An index holds `getuser` where the text holds `get_user`."""
    spellings = {word.lower().replace("_", ""): word.lower() for word in query_words(query)}
    rarest = sorted(weights, key=lambda term: -weights[term])[:_WINDOW_TERMS]
    return best_window(document, {spellings.get(term, term): weights[term] for term in rarest}, window, via)


def best_window(document: Document, weights: Mapping[str, float], window: int, via: str) -> Hit:
    """The window at the line that holds the most weight of distinct lower-case terms."""
    text = document.text.lower()
    # Each line is known by the offset at which it starts.
    scores: dict[int, float] = {}
    for term, weight in weights.items():
        at = text.find(term)
        for _ in range(_MAX_MATCHES):
            if at < 0:
                break
            start = text.rfind("\n", 0, at) + 1
            scores[start] = scores.get(start, 0.0) + weight
            at = text.find(term, text.find("\n", at) + 1 or len(text))
    best, first = 0.0, 1
    for start in sorted(scores, key=lambda start: (-scores[start], start))[:_CANDIDATES]:
        if scores[start] * _DEFINITION_BOOST <= best:
            break
        defines = is_definition(text, start, document.language)
        score = scores[start] * (_DEFINITION_BOOST if defines else 1)
        if score > best:
            best, first = score, max(1, text.count("\n", 0, start) + 1 - (0 if defines else _LEAD))
    return Hit(document.id, first, max(first, min(first + window - 1, len(document.lines))), via=via)

"""Finding code from a description: count the telling words by file, then read where they gather."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from runner.contract import Document
from runner.models.explorer.moves import Moves, Plan
from runner.models.explorer.notes import Place

_TERMS, _FILES_LISTED, _FILES_READ, _WINDOW, _MOST = 6, 15, 3, 40, 10
_QUERY_CHARACTERS = 300
_COUNT = re.compile(r"^(.+): (\d+)$", re.MULTILINE)
_MORE = re.compile(r"^\[(\d+) more files\]$", re.MULTILINE)
_CODE = re.compile(r"\w_\w|[a-z][A-Z]")


def find_by_words(moves: Moves, question: str) -> Plan[list[Place]]:
    """It trusts the order of what it is handed: a simulation cannot judge relevance."""
    notes, text = moves.notes, question.partition("\n\n")[2] or question
    places = list(notes.places) or (yield from moves.search(" ".join(text.split())[:_QUERY_CHARACTERS]))
    if not places:
        return (yield from _grep(moves, _terms(text)))
    thin = [p for p in places[:_FILES_READ] if not notes.has_seen(p) or p.first == p.last]
    read = {(p.path, p.first): p for p in (yield from moves.read(thin, _WINDOW))}
    return [read.get((place.path, place.first), place) for place in places[:_MOST]]


def _terms(text: str) -> list[str]:
    """Identifiers first, then the longer words. The title counts for more than the rest."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    title = text.strip().partition("\n")[0]
    words = Counter(w for w in re.findall(r"[^\W\d]\w{2,60}", text) if w.lower() not in ENGLISH_STOP_WORDS)
    return sorted(
        words, key=lambda w: (-(2 * bool(_CODE.search(w)) + 2 * (w in title) + (words[w] > 1)), -len(w))
    )[:_TERMS]


def _pattern(term: str) -> str:
    return term if _CODE.search(term) else "(?i:" + (re.sub(r"(?<=\w{4})(ing|ed|e?s)$", "", term)) + ")"


def _grep(moves: Moves, terms: Sequence[str]) -> Plan[list[Place]]:
    patterns = list(map(_pattern, terms))
    listings = yield from moves.raw(
        "grep", *({"pattern": p, "files": True, "limit": _FILES_LISTED} for p in patterns)
    )
    scores: dict[str, float] = {}
    weights = {}
    for pattern, listing in zip(patterns, listings, strict=False):
        counts = _COUNT.findall(listing)
        weights[pattern] = 1 / math.log(2 + len(counts) + sum(map(int, _MORE.findall(listing))))
        for path, count in counts:
            is_named = re.search(pattern, path) is not None
            gain = weights[pattern] * (1 + math.log(int(count)) / 2 + is_named)
            scores[path] = scores.get(path, 0) + gain * (0.5 if Document(path, "").is_test else 1)
    files = sorted(scores, key=lambda path: -round(scores[path], 9))[:_FILES_READ]
    found = yield from moves.call(
        "grep", *({"pattern": "|".join(patterns), "path": p, "limit": 30} for p in files)
    )

    def gathered(start: Place) -> float:
        lines = moves.notes.lines[start.path]
        near = " ".join(lines.get(number, "") for number in range(start.first, start.first + _WINDOW - 5))
        return sum(weight for pattern, weight in weights.items() if re.search(pattern, near))

    starts = (max((p for p in found if p.path == path), key=gathered, default=None) for path in files)
    return (yield from moves.read([Place(p.path, max(1, p.first - 5), 0) for p in starts if p], _WINDOW))

"""Finds the texts most similar to a query, in an append-only collection."""

import math
from collections import Counter, defaultdict

from ..stems import stems
from ..words import content_words


def unique_stems(text: str) -> list[str]:
    """Returns the distinct stems in order. Bare numbers are dropped, because most are issue numbers."""
    all_stems = (stem for word in content_words(text) for stem in stems(word))
    return list(dict.fromkeys(stem for stem in all_stems if not stem.isdigit()))


class SimilarityIndex:
    """Ranks texts by the cosine similarity of their sets of stems, with each stem weighted by rarity."""

    def __init__(self) -> None:
        self._stems_by_text: list[list[str]] = []
        self._texts_by_stem: dict[str, list[int]] = defaultdict(list)

    def add(self, text: str) -> None:
        number = len(self._stems_by_text)
        self._stems_by_text.append(unique_stems(text))
        for stem in self._stems_by_text[number]:
            self._texts_by_stem[stem].append(number)

    def _weight(self, stem: str) -> float:
        return math.log(1 + len(self._stems_by_text) / (0.5 + len(self._texts_by_stem.get(stem, ())))) ** 2

    def nearest(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Returns the number and similarity of the best texts. Ties go to the newer text."""
        query_weights = {stem: self._weight(stem) for stem in unique_stems(query)}
        overlaps: Counter[int] = Counter()
        for stem, weight in query_weights.items():
            overlaps.update(dict.fromkeys(self._texts_by_stem.get(stem, ()), weight))
        query_total = sum(query_weights.values())
        scored = []
        for number, overlap in overlaps.most_common(limit * 10):
            text_total = sum(map(self._weight, self._stems_by_text[number]))
            scored.append((number, round(overlap / math.sqrt(query_total * text_total), 6)))
        return sorted(scored, key=lambda pair: (-pair[1], -pair[0]))[:limit]

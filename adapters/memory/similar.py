"""Finds the texts that are most like a query, in a collection that only grows."""

import math
from collections import Counter, defaultdict

from ..stems import stems
from ..words import content_words


def stems_of(text: str) -> list[str]:
    """Once each, in order. Bare numbers are mostly those of issues."""
    found = (stem for word in content_words(text) for stem in stems(word))
    return list(dict.fromkeys(stem for stem in found if not stem.isdigit()))


class Similar:
    """Cosine similarity of sets of stems, each weighted by its rarity."""

    def __init__(self) -> None:
        self._texts: list[list[str]] = []
        self._holders: dict[str, list[int]] = defaultdict(list)

    def add(self, text: str) -> None:
        self._texts.append(stems_of(text))
        for stem in self._texts[-1]:
            self._holders[stem].append(len(self._texts) - 1)

    def _weight(self, stem: str) -> float:
        return math.log(1 + len(self._texts) / (0.5 + len(self._holders.get(stem, ())))) ** 2

    def nearest(self, query: str, most: int) -> list[tuple[int, float]]:
        """Each text's number and its similarity. Of equals, the newer comes first."""
        asked = {stem: self._weight(stem) for stem in stems_of(query)}
        shared: Counter[int] = Counter()
        for stem, weight in asked.items():
            shared.update(dict.fromkeys(self._holders.get(stem, ()), weight))
        length = sum(asked.values())
        scored = [
            (number, round(total / math.sqrt(length * sum(map(self._weight, self._texts[number]))), 6))
            for number, total in shared.most_common(most * 10)
        ]
        return sorted(scored, key=lambda pair: (-pair[1], -pair[0]))[:most]

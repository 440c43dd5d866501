"""The placebo: the same episodes and documents, paired at random."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from runner.contract import Episode

from .episodes import Episodes


class Shuffled(Episodes):
    def __init__(self, seed: int = 0, **settings: Any) -> None:
        super().__init__(**settings)
        self._seed = seed

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Each new episode trades documents with an earlier one, so none keeps its own."""
        known = len(self._episodes)
        super().learn(episodes)
        for new in range(max(1, known), len(self._episodes)):
            old = zlib.crc32(f"{self._seed} {new} {self._episodes[new].id}".encode()) % new
            first, second = self._episodes[old], self._episodes[new]
            self._episodes[old] = replace(first, documents=second.documents)
            self._episodes[new] = replace(second, documents=first.documents)

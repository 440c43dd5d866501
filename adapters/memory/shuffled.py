"""A placebo memory: it has the same episodes and documents, but pairs them at random."""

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
        """Swaps each new episode's documents with those of an earlier one, so that none keeps its own."""
        first_new = len(self._episodes)
        super().learn(episodes)
        for new in range(max(1, first_new), len(self._episodes)):
            old = zlib.crc32(f"{self._seed} {new} {self._episodes[new].id}".encode()) % new
            old_episode = self._episodes[old]
            new_episode = self._episodes[new]
            self._episodes[old] = replace(old_episode, documents=new_episode.documents)
            self._episodes[new] = replace(new_episode, documents=old_episode.documents)

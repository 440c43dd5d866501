"""Learns hints of the form "tasks about this word are solved in that document" from repeated episodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from runner.contract import Corpus, Episode, Hit, Recall, Recollection

from ..settings import at_least, between
from ..stems import stems
from ..words import content_words
from .blending import blended
from .similar import stems_of


class Skills:
    def __init__(
        self, hints: int = 3, min_episodes: int = 2, min_score: float = 0.2, weight: float = 1.0
    ) -> None:
        self._most, self._repeats = at_least("hints", hints, 1), at_least("min_episodes", min_episodes, 1)
        self._least, self._weight = between("min_score", min_score, 0, 1), between("weight", weight, 0, 1000)
        # For each stem: the episodes that each document solved, how often it failed, and all solved ones.
        self._solved: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._failed: Counter[tuple[str, str]] = Counter()
        self._uses: Counter[str] = Counter()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            for stem in stems_of(episode.query):
                self._uses[stem] += episode.success
                for name in episode.documents:
                    if episode.success:
                        self._solved[stem][name].append(episode.id)
                    else:
                        self._failed[stem, name] += 1

    def score(self, stem: str, document: str) -> float:
        """Up with each task that it solved; down with each that it failed, or that was solved elsewhere."""
        solved, failed = len(self._solved[stem][document]), self._failed[stem, document]
        return round((solved - failed) / (self._uses[stem] + failed + 1), 6)

    def recall(self, query: str, hits: Sequence[Hit], corpus: Corpus, k: int) -> Recall:
        hints = sorted(self._hints(query, corpus), key=lambda hint: (-hint.similarity, hint.id))[: self._most]
        votes: dict[str, float] = defaultdict(float)
        for hint in hints:
            votes[hint.documents[0]] += self._weight * hint.similarity
        return Recall(blended(query, hits, votes, corpus, k, "skill"), hints)

    def _hints(self, query: str, corpus: Corpus) -> Iterator[Recollection]:
        words = {stem: word for word in reversed(content_words(query)) for stem in stems(word)}
        for stem, word in words.items():
            for name, episodes in self._solved.get(stem, {}).items():
                if (
                    len(episodes) >= self._repeats
                    and name in corpus
                    and (score := self.score(stem, name)) >= self._least
                ):
                    text = f'Hint: for "{word}", try {name} ({len(episodes)} of {self._uses[stem]} tasks)'
                    yield Recollection(f"{stem} -> {name}", "skill", score, text, [name], episodes[::-1])

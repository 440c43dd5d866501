"""Learns hints of the form "tasks about this word are solved in that document" from repeated episodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from runner.contract import Corpus, Episode, Hit, Recall, Recollection

from ..settings import at_least, between
from ..stems import stems
from ..words import content_words
from .blending import blend_hits
from .similar import unique_stems


class Skills:
    def __init__(
        self, hints: int = 3, min_episodes: int = 2, min_score: float = 0.2, weight: float = 1.0
    ) -> None:
        self._max_hints = at_least("hints", hints, 1)
        self._min_episodes = at_least("min_episodes", min_episodes, 1)
        self._min_score = between("min_score", min_score, 0, 1)
        self._weight = between("weight", weight, 0, 1000)
        # By stem and then by document: the ids of the episodes that were solved there.
        self._solved: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._failures: Counter[tuple[str, str]] = Counter()
        self._successes_by_stem: Counter[str] = Counter()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            for stem in unique_stems(episode.query):
                if episode.success:
                    self._successes_by_stem[stem] += 1
                    for path in episode.documents:
                        self._solved[stem][path].append(episode.id)
                else:
                    for path in episode.documents:
                        self._failures[stem, path] += 1

    def score(self, stem: str, document: str) -> float:
        """Rises with each task solved in the document; falls with each failed there or solved elsewhere."""
        solved = len(self._solved[stem][document])
        failed = self._failures[stem, document]
        return round((solved - failed) / (self._successes_by_stem[stem] + failed + 1), 6)

    def recall(self, query: str, hits: Sequence[Hit], corpus: Corpus, k: int) -> Recall:
        ranked = sorted(self._matching_hints(query, corpus), key=lambda hint: (-hint.similarity, hint.id))
        hints = ranked[: self._max_hints]
        votes: dict[str, float] = defaultdict(float)
        for hint in hints:
            votes[hint.documents[0]] += self._weight * hint.similarity
        return Recall(blend_hits(query, hits, votes, corpus, k, "skill"), hints)

    def _matching_hints(self, query: str, corpus: Corpus) -> Iterator[Recollection]:
        first_words = {stem: word for word in reversed(content_words(query)) for stem in stems(word)}
        for stem, word in first_words.items():
            for path, episodes in self._solved.get(stem, {}).items():
                if len(episodes) < self._min_episodes or path not in corpus:
                    continue
                score = self.score(stem, path)
                if score >= self._min_score:
                    total = self._successes_by_stem[stem]
                    text = f'Hint: for "{word}", try {path} ({len(episodes)} of {total} tasks)'
                    yield Recollection(f"{stem} -> {path}", "skill", score, text, [path], episodes[::-1])

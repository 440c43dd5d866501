"""Recalls the earlier tasks that are most like this one, and favours the documents that solved them."""

from collections import defaultdict
from collections.abc import Sequence

from runner.contract import Corpus, Episode, Hit, Recall, Recollection

from ..settings import at_least, between
from .blending import blended
from .similar import Similar

_SHOWN_CHARACTERS, _SHOWN_DOCUMENTS = 120, 5


class Episodes:
    def __init__(self, recall: int = 10, min_similarity: float = 0.15, weight: float = 1.25) -> None:
        self._most = at_least("recall", recall, 1)
        self._least = between("min_similarity", min_similarity, 0, 1)
        self._weight = between("weight", weight, 0, 1000)
        self._episodes: list[Episode] = []
        self._similar = Similar()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self._episodes.append(episode)
            self._similar.add(episode.query)

    def recall(self, query: str, hits: Sequence[Hit], corpus: Corpus, k: int) -> Recall:
        votes: dict[str, float] = defaultdict(float)
        memories = []
        for number, similarity in self._similar.nearest(query, self._most):
            episode = self._episodes[number]
            touched = [name for name in episode.documents if name in corpus]
            if similarity < self._least or not touched:
                continue
            for name in touched:
                votes[name] += self._weight * similarity / len(touched) * (1 if episode.success else -1)
            spoken_for = touched if episode.success else []
            text = _line(episode, touched)
            memories.append(Recollection(episode.id, "episode", similarity, text, spoken_for, [episode.id]))
        return Recall(blended(query, hits, votes, corpus, k, "episode"), memories)


def _line(episode: Episode, touched: Sequence[str]) -> str:
    task = " ".join(episode.query.split())[:_SHOWN_CHARACTERS]
    outcome = "solved in" if episode.success else "failed in"
    return f'Earlier: "{task}", {outcome} {", ".join(touched[:_SHOWN_DOCUMENTS])}'

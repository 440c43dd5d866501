"""Recalls the earlier tasks most similar to this one, and boosts the documents that solved them."""

from collections import defaultdict
from collections.abc import Sequence

from runner.contract import Corpus, Episode, Hit, Recall, Recollection

from ..settings import at_least, between
from .blending import blend_hits
from .similar import SimilarityIndex

_MAX_QUERY_CHARACTERS = 120
_MAX_LISTED_DOCUMENTS = 5


class Episodes:
    def __init__(self, recall: int = 10, min_similarity: float = 0.15, weight: float = 1.25) -> None:
        self._max_episodes = at_least("recall", recall, 1)
        self._min_similarity = between("min_similarity", min_similarity, 0, 1)
        self._weight = between("weight", weight, 0, 1000)
        self._episodes: list[Episode] = []
        self._queries = SimilarityIndex()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self._episodes.append(episode)
            self._queries.add(episode.query)

    def recall(self, query: str, hits: Sequence[Hit], corpus: Corpus, k: int) -> Recall:
        votes: dict[str, float] = defaultdict(float)
        memories = []
        for number, similarity in self._queries.nearest(query, self._max_episodes):
            episode = self._episodes[number]
            documents = [path for path in episode.documents if path in corpus]
            if similarity < self._min_similarity or not documents:
                continue
            vote = self._weight * similarity / len(documents)
            for path in documents:
                votes[path] += vote if episode.success else -vote
            recommended = documents if episode.success else []
            text = _describe(episode, documents)
            memories.append(Recollection(episode.id, "episode", similarity, text, recommended, [episode.id]))
        return Recall(blend_hits(query, hits, votes, corpus, k, "episode"), memories)


def _describe(episode: Episode, documents: Sequence[str]) -> str:
    task = " ".join(episode.query.split())[:_MAX_QUERY_CHARACTERS]
    outcome = "solved in" if episode.success else "failed in"
    return f'Earlier: "{task}", {outcome} {", ".join(documents[:_MAX_LISTED_DOCUMENTS])}'

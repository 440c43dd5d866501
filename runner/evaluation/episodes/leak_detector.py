"""Whether an episode is a near-copy of an item's query, paired with its gold."""

from collections import defaultdict

from rapidfuzz.fuzz import token_sort_ratio

from runner.contract import Episode
from runner.evaluation.items import Item
from runner.io.words import whole_words_of, words_of

_SHARED, _ALIKE = 0.8, 90
# A shorter query stands inside many a different task by chance.
_TELLING_WORDS = 4


def is_near_copy(query: str, other: str) -> bool:
    """Against the whole query and its first line: most of the same words, or nearly the same letters."""
    for text in {query, query.strip().partition("\n")[0]}:
        # One long identifier, split, would pass for most of a sentence; but a name alone may be respelled.
        split = words_of if 1 in (len(text.split()), len(other.split())) else whole_words_of
        ours, theirs = split(text), split(other)
        shared, fewer = len(ours & theirs), min(len(ours), len(theirs))
        is_inside = shared >= _SHARED * len(ours) and (shared >= _TELLING_WORDS or 3 * shared >= len(theirs))
        # A copy may have been cut short, but a long query holds many a short task's words by chance.
        is_cut = shared >= max(_TELLING_WORDS, _SHARED * fewer, len(ours) / 2)
        is_alike = token_sort_ratio(text[:500].lower(), other[:500].lower()) >= _ALIKE
        if is_alike or (shared and (is_inside or is_cut)):
            return True
    return False


class LeakDetector:
    """The episodes in memory, by the documents that they name."""

    def __init__(self) -> None:
        self._touching: dict[str, list[tuple[Episode, str | None]]] = defaultdict(list)

    def add(self, episode: Episode, cluster: str | None = None) -> None:
        for name in episode.documents:
            self._touching[name].append((episode, cluster))

    def copy_of(self, item: Item) -> str | None:
        """The first such episode's id. An item of the same cluster is a copy however it is worded."""
        paired = (found for name in item.qrels for found in self._touching[name])
        return next(
            (e.id for e, cluster in paired if cluster == item.cluster or is_near_copy(item.query, e.query)),
            None,
        )

"""Detects leaks: episodes that pair a near-copy of an item's query with that item's gold."""

from collections import defaultdict

from rapidfuzz.fuzz import token_sort_ratio

from runner.contract import Episode
from runner.evaluation.items import Item
from runner.io.words import identifier_stems, split_stems

_MIN_SHARED_FRACTION = 0.8
# On rapidfuzz's scale of 0 to 100.
_MIN_SIMILARITY = 90
# Fewer words than this occur in many unrelated tasks by chance.
_MIN_SHARED_WORDS = 4


def is_near_copy(query: str, other: str) -> bool:
    """Whether `other` shares most words, or nearly all characters, with the query or its first line."""
    first_line = query.strip().partition("\n")[0]
    return any(_is_similar(text, other) for text in {query, first_line})


def _is_similar(query: str, other: str) -> bool:
    if token_sort_ratio(query[:500].lower(), other[:500].lower()) >= _MIN_SIMILARITY:
        return True
    # Split into parts, one long identifier could pass for most of a sentence. So identifiers are split
    # only when one text is a single name, which the other may spell differently.
    is_single_name = len(query.split()) == 1 or len(other.split()) == 1
    split_words = split_stems if is_single_name else identifier_stems
    query_words = split_words(query)
    other_words = split_words(other)
    shared = len(query_words & other_words)
    if shared == 0:
        return False
    covers_query = shared >= _MIN_SHARED_FRACTION * len(query_words)
    is_distinctive = shared >= _MIN_SHARED_WORDS or 3 * shared >= len(other_words)
    if covers_query and is_distinctive:
        return True
    # A copy may be truncated. It must still cover half of the query, because a long query contains the
    # words of many short tasks by chance.
    shorter_length = min(len(query_words), len(other_words))
    return shared >= max(_MIN_SHARED_WORDS, _MIN_SHARED_FRACTION * shorter_length, len(query_words) / 2)


class LeakDetector:
    """Indexes the episodes in memory by the documents that they name."""

    def __init__(self) -> None:
        self._episodes_by_document: dict[str, list[tuple[Episode, str | None]]] = defaultdict(list)

    def add(self, episode: Episode, cluster: str | None = None) -> None:
        for name in episode.documents:
            self._episodes_by_document[name].append((episode, cluster))

    def find_leaking_episode(self, item: Item) -> str | None:
        """Returns the id of the first episode that leaks the item.

        An episode from the item's own cluster counts as a copy, however it is worded.
        """
        for name in item.qrels:
            for episode, cluster in self._episodes_by_document[name]:
                if cluster == item.cluster or is_near_copy(item.query, episode.query):
                    return episode.id
        return None

"""Sends a window of recent turns, plus older messages that the arm's retriever finds, with their context."""

from dataclasses import dataclass
from itertools import zip_longest

from runner.contract import Asking, Corpus, Document, Event, Search, Selection, Services

from ..settings import at_least, between
from .log import EventGroup, EventLog
from .packing import BudgetPacker

# A retriever cannot append to its index, so up to this size the index is rebuilt on every turn. Beyond it,
# history is split into segments that merge as they double, which avoids quadratic time.
_SEGMENT_TOKENS = 32_000
_MAX_DOCUMENT_ID = 999_999_999


@dataclass(frozen=True)
class _Segment:
    groups: list[EventGroup]
    tokens: int
    search: Search


class RecallPolicy:
    def __init__(self, turns: int = 5, k: int = 10, share: float = 0.75) -> None:
        self._turns = at_least("turns", turns, 0)
        self._k = at_least("k", k, 1)
        self._share = between("share", share, 0, 1)

    def start(self, services: Services) -> None:
        self._services = services
        self._log = EventLog()
        self._segments: list[_Segment] = []
        self._indexed_groups = 0
        # The latest search is cached, because a turn can make several requests.
        self._search_key: tuple[int, str] | None = None
        self._matches: list[EventGroup] = []

    def add(self, event: Event) -> None:
        self._log.add(event)

    def select(self, asking: Asking) -> Selection:
        packer = BudgetPacker(self._log, asking, self._services, asking.budget)
        packer.take_window(self._turns, self._share)
        search_key = (asking.turn, asking.query)
        if search_key != self._search_key:
            self._index_finished_turns(asking.turn)
            # Hits that are already in the window must not count towards k.
            groups = self._search(asking.query, self._k + packer.event_count)
            self._matches = [group for group in groups if group not in packer][: self._k]
            self._search_key = search_key
        recalled = []
        for group in self._matches:
            if packer.take([group], max_share=0.25, via="recall"):
                recalled.append(group)
        for group in recalled:
            packer.take(self._log.request_and_reply(group.turn), max_share=0.125, via="recall")
        packer.take_window(self._turns)
        return packer.selection()

    def _index_finished_turns(self, current_turn: int) -> None:
        groups = [group for group in self._log.groups[self._indexed_groups :] if group.turn < current_turn]
        if not groups:
            return
        self._indexed_groups += len(groups)
        tokens = sum(group.tokens for group in groups)
        while self._segments and self._segments[-1].tokens < max(_SEGMENT_TOKENS, tokens):
            previous = self._segments.pop()
            groups = previous.groups + groups
            tokens += previous.tokens
        corpus = Corpus(Document(_document_id(group), group.text) for group in groups)
        self._segments.append(_Segment(groups, tokens, self._services.index(corpus)))

    def _search(self, query: str, k: int) -> list[EventGroup]:
        """Interleaves the segments' rankings, newest segment first, because hits carry no scores."""
        if not query.strip():
            return []
        rankings = [segment.search(query, k) for segment in reversed(self._segments)]
        document_ids = dict.fromkeys(hit.document for hits in zip_longest(*rankings) for hit in hits if hit)
        numbers = (_MAX_DOCUMENT_ID - int(name) for name in document_ids if name.isdecimal())
        return [self._log.groups[number] for number in numbers if 0 <= number < self._indexed_groups]


def _document_id(group: EventGroup) -> str:
    # Retrievers break ties by id, so newer groups get smaller ids.
    return str(_MAX_DOCUMENT_ID - group.number)


# Users' subclasses import the class under this name.
Recall = RecallPolicy

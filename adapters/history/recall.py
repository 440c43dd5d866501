"""A window, and the older messages that the arm's retriever finds, each with its turn's request and reply."""

from dataclasses import dataclass
from itertools import zip_longest

from runner.contract import Asking, Corpus, Document, Event, Search, Selection, Services

from ..settings import at_least, between
from .log import EventLog, Unit
from .packing import Packing

# A retriever cannot add to its index. Up to this size, it is built anew for each turn; beyond it, history is
# kept in segments that merge as they double, or else time would grow with the square of the length.
_SEGMENT_TOKENS = 32_000
_LAST = 999_999_999


@dataclass(frozen=True)
class _Segment:
    units: list[Unit]
    tokens: int
    search: Search


class RecallPolicy:
    def __init__(self, turns: int = 5, k: int = 10, share: float = 0.75) -> None:
        self._turns, self._k = at_least("turns", turns, 0), at_least("k", k, 1)
        self._share = between("share", share, 0, 1)

    def start(self, services: Services) -> None:
        self._services, self._log = services, EventLog()
        self._segments: list[_Segment] = []
        self._indexed = 0
        self._found: tuple[object, list[Unit]] = None, []

    def add(self, event: Event) -> None:
        self._log.add(event)

    def select(self, asking: Asking) -> Selection:
        packing = Packing(self._log, asking, self._services, asking.budget)
        packing.take_window(self._turns, self._share)
        if self._found[0] != (asking.turn, asking.query):
            self._index(asking.turn)
            # Hits that are in the window already must not use up k.
            found = [
                unit for unit in self._search(asking.query, self._k + packing.events) if unit not in packing
            ]
            self._found = (asking.turn, asking.query), found[: self._k]
        recalled = [unit for unit in self._found[1] if packing.take([unit], 0.25, "recall")]
        for turn in (unit.turn for unit in recalled):
            packing.take(
                filter(None, [self._log.openers.get(turn), self._log.closers.get(turn)]), 0.125, "recall"
            )
        packing.take_window(self._turns)
        return packing.selection()

    def _index(self, turn: int) -> None:
        units = [unit for unit in self._log.units[self._indexed :] if unit.turn < turn]
        self._indexed += len(units)
        tokens = sum(unit.tokens for unit in units)
        while units and self._segments and self._segments[-1].tokens < max(_SEGMENT_TOKENS, tokens):
            earlier = self._segments.pop()
            units, tokens = earlier.units + units, earlier.tokens + tokens
        if units:
            # Retrievers break ties by id, so the newer gets the smaller.
            corpus = Corpus(Document(_name(unit), unit.text) for unit in units)
            self._segments.append(_Segment(units, tokens, self._services.index(corpus)))

    def _search(self, query: str, k: int) -> list[Unit]:
        """Hits have no scores, so the segments take turns, the newest first."""
        rankings = [segment.search(query, k) for segment in reversed(self._segments)] if query.strip() else []
        names = dict.fromkeys(hit.document for rank in zip_longest(*rankings) for hit in rank if hit)
        numbers = (_LAST - int(name) for name in names if name.isdecimal())
        return [self._log.units[number] for number in numbers if 0 <= number < self._indexed]


def _name(unit: Unit) -> str:
    return str(_LAST - unit.number)


# The released name, which users' subclasses import.
Recall = RecallPolicy

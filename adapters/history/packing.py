"""Fills a token budget with event groups, and returns them in their original order."""

import math
from collections.abc import Iterable, Mapping

from runner.contract import Asking, Kept, Selection, Services

from .cutting import shorten_to_fit
from .log import EventGroup, EventLog

# A group this small is not shortened if it fits the budget, because too little would be left to understand.
_SMALL_GROUP_TOKENS = 200


class BudgetPacker:
    def __init__(self, log: EventLog, asking: Asking, services: Services, budget: int | None) -> None:
        self._log = log
        self._turn = asking.turn
        self._services = services
        self._budget = budget
        self._used_tokens = 0
        # By group number: the group as it will be sent, and its `via` label.
        self._taken: dict[int, tuple[EventGroup, str | None]] = {}
        # The user's latest message is always sent, and does not count against the budget.
        self._current_request = log.user_messages.get(asking.turn)

    @property
    def _remaining_tokens(self) -> float:
        return math.inf if self._budget is None else self._budget - self._used_tokens

    def __contains__(self, group: EventGroup) -> bool:
        return group.number in self._taken or group is self._current_request

    def _fit(self, group: EventGroup, max_share: float) -> EventGroup | None:
        """Shortens a long group that would take more than `max_share` of the budget."""
        if self._budget is None or group.tokens <= min(self._budget, _SMALL_GROUP_TOKENS):
            return group
        return shorten_to_fit(group, int(self._budget * max_share), self._services)

    def text_to_send(self, group: EventGroup) -> str:
        """Returns the group's text as it will be sent, or an empty string if it will not be."""
        if group.number in self._taken:
            return self._taken[group.number][0].text
        return group.text if group is self._current_request else ""

    def take(
        self,
        groups: Iterable[EventGroup],
        max_share: float = 0.5,
        via: str | None = None,
        keep_free: float = 0,
    ) -> bool:
        """Takes all of the groups if that leaves `keep_free` tokens, and otherwise none of them."""
        candidates = [self._fit(group, max_share) for group in dict.fromkeys(groups) if group not in self]
        fitted = [group for group in candidates if group is not None]
        if len(fitted) < len(candidates):
            return False
        tokens = sum(group.tokens for group in fitted)
        if fitted and tokens > self._remaining_tokens - keep_free:
            return False
        for group in fitted:
            self._taken[group.number] = (group, via)
        self._used_tokens += tokens
        return True

    def take_recent(self, groups: Iterable[EventGroup], keep_free: float = 0) -> None:
        """Takes the groups, given newest first, each with its turn's user message, until one does not fit."""
        for group in groups:
            request = self._log.user_messages.get(group.turn)
            if request and not self.take([request], max_share=0.25, keep_free=keep_free):
                break
            if not self.take([group], keep_free=keep_free):
                break

    def take_window(self, turns: int, free_share: float = 0) -> None:
        """Takes the current turn and up to `turns` earlier ones.

        The earlier turns leave `free_share` of the budget unused, and the current turn leaves half as much.
        """
        keep_free = (self._budget or 0) * free_share
        current_turn = self._log.since(self._turn)
        # The agent must see the result that it just asked for, however long that is.
        self.take(current_turn[:1], max_share=1)
        self.take_recent(current_turn, keep_free / 2)
        self.take_recent(self._log.since(self._turn - turns), keep_free)

    def reserve(self, tokens: int) -> bool:
        """Sets tokens aside for notes. Returns False if too few are left."""
        if tokens > self._remaining_tokens:
            return False
        self._used_tokens += tokens
        return True

    @property
    def event_count(self) -> int:
        """The number of events that will be sent, including the user's latest message."""
        count = sum(len(group.events) for group, _ in self._taken.values())
        return count if self._current_request is None else count + 1

    def selection(self, notes: str = "", facts: Mapping[str, float] | None = None) -> Selection:
        kept = {}
        for group, via in self._taken.values():
            for position, event in group.events:
                kept[position] = Kept(event.id, group.replacements.get(event.id), via)
        return Selection([kept[position] for position in sorted(kept)], notes, facts or {})

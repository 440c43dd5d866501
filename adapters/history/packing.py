"""Fills a budget with units, and hands them back in their first order."""

import math
from collections.abc import Iterable, Mapping

from runner.contract import Asking, Kept, Selection, Services

from .cutting import shortened
from .log import EventLog, Unit

# Of a message this short, little would be left to understand.
_SHORT = 200


class Packing:
    def __init__(self, log: EventLog, asking: Asking, services: Services, budget: int | None) -> None:
        self._log, self._services, self._budget = log, services, budget
        self._asking = asking
        self.used = 0
        self._taken: dict[int, tuple[Unit, str | None]] = {}
        # It is sent anyway, and costs none of the budget.
        self._free = log.openers.get(asking.turn)

    @property
    def room(self) -> float:
        return math.inf if self._budget is None else self._budget - self.used

    def __contains__(self, unit: Unit) -> bool:
        return unit.number in self._taken or unit is self._free

    def fitted(self, unit: Unit, share: float) -> Unit | None:
        """The unit, shortened if it is long and would take more than that share of the budget."""
        if self._budget is None or unit.tokens <= min(self._budget, _SHORT):
            return unit
        return shortened(unit, int(self._budget * share), self._services)

    def text_of(self, unit: Unit) -> str:
        """As it will be sent, if it will."""
        return self._taken[unit.number][0].text if unit.number in self._taken else unit.text * (unit in self)

    def take(
        self, units: Iterable[Unit], share: float = 0.5, via: str | None = None, spare: float = 0
    ) -> bool:
        """All of them, if they leave `spare` tokens of room; or else none."""
        wanted = [self.fitted(unit, share) for unit in dict.fromkeys(units) if unit not in self]
        found = [unit for unit in wanted if unit]
        tokens = sum(unit.tokens for unit in found)
        if len(found) < len(wanted) or (found and tokens > self.room - spare):
            return False
        self._taken |= {unit.number: (unit, via) for unit in found}
        self.used += tokens
        return True

    def take_newest(self) -> None:
        """The agent must see what it has just asked for, however long that is."""
        for unit in self._log.since(self._asking.turn)[:1]:
            self.take([unit], 1)

    def take_recent(self, units: Iterable[Unit], spare: float = 0) -> None:
        """Newest first, each with the user's message that led to it, until one does not fit."""
        for unit in units:
            opener = self._log.openers.get(unit.turn)
            if (opener and not self.take([opener], 0.25, spare=spare)) or not self.take([unit], spare=spare):
                break

    def take_window(self, turns: int, leaving: float = 0) -> None:
        """Earlier turns leave that share of the budget free, and the present turn half of it."""
        spare = (self._budget or 0) * leaving
        self.take_newest()
        self.take_recent(self._log.since(self._asking.turn), spare / 2)
        self.take_recent(self._log.since(self._asking.turn - turns), spare)

    def reserve(self, tokens: int) -> bool:
        """Room for notes, if there is that much."""
        fits = tokens <= self.room
        self.used += tokens * fits
        return fits

    @property
    def events(self) -> int:
        return sum(len(unit.events) for unit, _ in self._taken.values()) + (self._free is not None)

    def selection(self, notes: str = "", facts: Mapping[str, float] | None = None) -> Selection:
        placed = [
            (place, Kept(event.id, unit.stand_ins.get(event.id), via))
            for unit, via in self._taken.values()
            for place, event in unit.events
        ]
        return Selection([kept for _, kept in sorted(placed, key=lambda pair: pair[0])], notes, facts or {})

"""A pipeline: sensitivity, a firewall, near-duplicates, expiry, and then a budget for each phase."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from runner.contract import Asking, Event, Selection, Services

from ..memory.similar import stems_of
from ..settings import at_least, between
from ..words import WORD
from .firewall import Firewall
from .log import EventLog, Unit
from .packing import Packing

_PHASES = {"route": 0.75, "interpret": 1.0, "answer": 1.0}
# How far back a duplicate or a word is looked for, which keeps the time per event constant.
_REACH = 100
_RELEVANT = 8


class Budgeted:
    def __init__(
        self,
        phases: Mapping[str, float] = _PHASES,
        firewall: int | None = 500,
        duplicate: float = 0.8,
        expire: int | None = 10,
        withhold: Sequence[str] = (),
        redact: Sequence[str] = (),
    ) -> None:
        self._shares = {name: between(f"phases.{name}", phases.get(name, 1), 0, 1) for name in _PHASES}
        self._alike = between("duplicate", duplicate, 0.1, 1)
        self._lifetime = expire and at_least("expire", expire, 1)
        self._firewall = Firewall(firewall and at_least("firewall", firewall, 1), withhold, redact)

    def start(self, services: Services) -> None:
        self._services, self._log = services, EventLog()
        # The units still in play, oldest first; and the events of the rest, by why they are not.
        self._live: dict[Unit, None] = {}
        self._dropped: Counter[str] = Counter(sensitive=0, duplicate=0, expired=0)
        self._reasons: dict[Unit, str] = {}
        self._perishable: deque[Unit] = deque()
        self._lately: deque[tuple[Unit, set[tuple[str, str]]]] = deque(maxlen=_REACH)
        self._holders: dict[str, deque[Unit]] = defaultdict(lambda: deque(maxlen=_REACH))
        self._unsorted: list[Unit] = []

    def add(self, event: Event) -> None:
        passed = self._firewall.passed(event)
        changed = None if passed == event.message else passed
        unit = self._log.add(event, changed, self._services.count(changed) if changed else None)
        if unit in self._reasons:
            self._dropped[self._reasons[unit]] += 1
        elif len(unit.events) == 1:
            self._live[unit] = None
            self._unsorted.append(unit)
            if unit.is_talk and self._firewall.is_sensitive(event):
                self._drop(unit, "sensitive")

    def read(self, handle: str) -> str:
        return self._firewall.stored.get(handle.strip(), f"error: nothing is stored as {handle[:40]}")

    def select(self, asking: Asking) -> Selection:
        self._sort(asking.turn)
        budget = asking.budget and int(asking.budget * self._shares[asking.phase])
        packing = Packing(self._log, asking, self._services, budget)
        present = [unit for unit in self._log.since(asking.turn) if unit in self._live]
        packing.take(present[:1], 1)
        packing.take_recent(present)
        for unit in self._relevant(asking.query):
            packing.take([unit], 0.125, "relevance")
        for unit in reversed(self._live):
            if not packing.take([unit], 0.25):
                break
        return packing.selection(facts=self._facts(packing, asking))

    def _drop(self, unit: Unit, reason: str) -> None:
        if unit in self._live:
            del self._live[unit]
            self._reasons[unit] = reason
            self._dropped[reason] += len(unit.events)

    def _sort(self, turn: int) -> None:
        """Only now have the new units all their results. Of near-duplicates, the newer stays."""
        for unit in (unit for unit in self._unsorted if unit in self._live):
            pairs = set(pairwise(["", *WORD.findall(unit.text.lower()), unit.first.message.role]))
            for earlier, theirs in self._lately:
                is_sized = min(len(pairs), len(theirs)) >= self._alike * max(len(pairs), len(theirs))
                if is_sized and len(pairs & theirs) >= self._alike * len(pairs | theirs):
                    self._drop(earlier, "duplicate")
            self._lately.append((unit, pairs))
            for stem in stems_of(unit.text):
                self._holders[stem].append(unit)
            self._perishable.extend([unit] * (not unit.is_talk))
        self._unsorted.clear()
        while self._lifetime and self._perishable and self._perishable[0].turn < turn - self._lifetime:
            self._drop(self._perishable.popleft(), "expired")

    def _relevant(self, query: str) -> Iterator[Unit]:
        scores: dict[Unit, float] = defaultdict(float)
        for holders in (self._holders.get(stem, ()) for stem in stems_of(query)):
            for unit in (unit for unit in holders if unit in self._live):
                scores[unit] += 1 / len(holders)
        yield from sorted(scores, key=lambda unit: (-round(scores[unit], 9), -unit.number))[:_RELEVANT]

    def _facts(self, packing: Packing, asking: Asking) -> dict[str, float]:
        wall, dropped = self._firewall, self._dropped.copy()
        # The user's latest message is sent whatever was made of it.
        if reason := self._reasons.get(self._log.openers.get(asking.turn, Unit(-1))):
            dropped[reason] -= 1
        dropped["budget"] = self._log.size - packing.events - dropped.total()
        return {f"dropped_{reason}": events for reason, events in dropped.items()} | {
            "artifacts": len(wall.stored),
            "raw_bytes": wall.raw_bytes,
            "summary_bytes": wall.summary_bytes,
            "redacted": wall.redacted,
        }

"""A window, and the sources of the statements that the graph finds, each with whatever revised it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice

from runner.contract import Asking, Event, Message, Selection, Services

from ...settings import at_least, between
from ..log import Log, Unit
from ..packing import Packing
from .memory import Memory
from .network import Statement

# The share of the budget that the best source may take, any other, and the notes.
_BEST, _OTHER, _NOTES = 0.4, 0.15, 0.05
# Matches that are sent whatever their length, and sources in all for each of k.
_SURE, _SOURCES = 3, 4
_BESIDE = 0.1
_REVISIONS = 4
# The most tokens that a source may have, to be sent although the query does not lead to it.
_SMALL = 400
_HEADING = "From memory:"


class GraphMemory:
    def __init__(
        self,
        turns: int = 5,
        k: int = 10,
        share: float = 0.75,
        extract: str = "rules",
        embed: bool = False,
        carry: bool = True,
    ) -> None:
        if extract not in ("rules", "model"):
            raise ValueError(f"extract must be rules or model, not {extract!r}")
        self._turns, self._k = at_least("turns", turns, 0), at_least("k", k, 1)
        self._share, self._asks_model = between("share", share, 0, 1), extract == "model"
        self._embeds, self._carries = embed, carry

    def start(self, services: Services) -> None:
        self._services, self._log = services, Log()
        self._memory = Memory(services, self._asks_model, self._embeds)
        self._learnt = 0
        self._found: tuple[object, list[list[Statement]]] = None, []
        self._count = lru_cache(64)(lambda text: services.count(Message("user", text)))

    def fresh(self) -> None:
        if self._carries:
            self._log.fresh()
        else:
            self.start(self._services)

    def add(self, event: Event) -> None:
        self._log.add(event)

    def select(self, asking: Asking) -> Selection:
        if self._found[0] != (key := (asking.turn, asking.query, self._learn(asking.turn))):
            self._found = key, list(map(_with_revisions, self._sources(asking.query)))
        packing = Packing(self._log, asking, self._services, asking.budget)
        packing.take_window(self._turns, self._share)
        spare, taken, missed = (asking.budget or 0) * _NOTES, list[Statement](), list[Statement]()
        for rank, chain in enumerate(self._found[1]):
            # Newest first: a revision can do without what it revised, but not the reverse.
            for statement in reversed(chain):
                if not packing.take([statement.unit], _OTHER if rank else _BEST, "graph", spare):
                    missed += chain[:1] * (len(chain) == 1)
                    break
                taken.append(statement)
        notes = self._notes(taken, missed, packing)
        packing.take_window(self._turns)
        network = self._memory.network
        sizes = {"triples": network.triples, "terms": len(network.labels), "communities": len(network.sizes)}
        return packing.selection(
            notes, {**sizes, "summaries": len(self._memory.summaries), **self._memory.counts}
        )

    def _learn(self, turn: int) -> int:
        finished = [unit for unit in self._log.units[self._learnt :] if unit.turn < turn]
        for _, units in groupby(finished, lambda unit: unit.turn):
            self._memory.learn(list(units))
        self._learnt += len(finished)
        return self._learnt

    def _sources(self, query: str) -> Iterator[list[Statement]]:
        """Each message's statements that matter: the best matches, then whatever tells most for its tokens."""
        ranked, worth = self._memory.find(query), self._memory.standing()
        matches: dict[Unit, list[Statement]] = {}
        for statement, score in ranked:
            if statement.unit in matches or len(matches) < self._k:
                matches.setdefault(statement.unit, []).append(statement)
                worth[statement] = worth.get(statement, 0) + score / (ranked[0][1] or 1)
        for unit in matches:
            # An answer seldom repeats its question's words.
            ends = (self._log.openers.get(unit.turn), self._log.closers.get(unit.turn))
            for other in (
                found for end in ends if end and end not in matches for found in self._memory.of_unit[end][:1]
            ):
                worth[other] = max(worth.get(other, 0), _BESIDE * worth[matches[unit][0]])
        yield from (statements[:2] for statements in islice(matches.values(), _SURE))
        sources: dict[Unit, list[Statement]] = {}
        for statement in sorted(worth, key=lambda found: (-round(worth[found], 9), -found.number)):
            if statement.unit.tokens <= _SMALL or statement.unit in matches:
                sources.setdefault(statement.unit, []).append(statement)
        density = {
            u: sum(worth[s] for s in found[:2]) / (u.tokens + _SMALL / 8) for u, found in sources.items()
        }
        for unit in sorted(density, key=lambda unit: -round(density[unit], 12))[: _SOURCES * self._k]:
            yield sources[unit][:3]

    def _notes(self, taken: Sequence[Statement], missed: Sequence[Statement], packing: Packing) -> str:
        lines = [
            f'- Revoked: "{old.sentence.text[:120]}" Since then: "{old.revoked_by.sentence.text[:120]}"'
            for old in taken
            if old.revoked_by and old.revoked_by.unit in packing
        ]
        summaries = self._memory.summaries
        lines += [
            f"- Turn {s.unit.turn}: {summaries[s.unit.turn]}" for s in missed[:1] if s.unit.turn in summaries
        ]
        lines = list(dict.fromkeys(lines))[:4]
        for count in range(len(lines), 0, -1):
            if packing.reserve(self._count(text := "\n".join([_HEADING, *lines[:count]]))):
                return text
        return ""


def _with_revisions(statements: Sequence[Statement]) -> list[Statement]:
    """With the newest of those that may revise them, or their revisions; oldest first."""
    later: dict[Statement, None] = {}
    pending = list(statements)
    while pending and len(later) < _REVISIONS * 4:
        for found in (s for s in pending.pop(0).revisions[-_REVISIONS:] if s not in later):
            later[found] = None
            pending.append(found)
    return sorted({*statements, *islice(later, _REVISIONS * 2)}, key=lambda statement: statement.number)

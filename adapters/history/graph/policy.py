"""A window, and the sources of the statements that the graph finds, each with whatever revised it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from runner.contract import Asking, Event, Message, Selection, Services

from ...settings import at_least, between
from ..log import EventLog
from ..packing import Packing
from .memory import FactStore
from .network import Statement
from .sources import sources

# The share of the budget that the best source may take, any other, and the notes.
_BEST, _OTHER, _NOTES = 0.4, 0.15, 0.05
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
        self._services, self._log = services, EventLog()
        self._memory = FactStore(services, self._asks_model, self._embeds)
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
            self._found = key, sources(asking.query, self._k, self._memory, self._log)
        packing = Packing(self._log, asking, self._services, asking.budget)
        packing.take_window(self._turns, self._share)
        spare, taken, missed = (asking.budget or 0) * _NOTES, list[Statement](), list[Statement]()
        for rank, chain in enumerate(self._found[1]):
            # Newest first: a revision can do without what it revised, but not the reverse.
            for statement in reversed(chain):
                if not packing.take([statement.unit], _OTHER if rank else _BEST, "graph", spare):
                    missed += chain[:1] * (len(chain) == 1)
                    break
                if statement.unit.cuts and statement.sentence.text not in packing.text_of(statement.unit):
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

"""Sends a window of recent turns, plus the older messages that the graph finds and their revisions."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from runner.contract import Asking, Event, Message, Selection, Services

from ...settings import at_least, between
from ..log import EventLog
from ..packing import BudgetPacker
from .memory import FactStore
from .sources import rank_sources
from .statement_graph import Statement

# The largest share of the budget for the best source, for any other source, and for the notes.
_BEST_SOURCE_SHARE = 0.4
_OTHER_SOURCE_SHARE = 0.15
_NOTES_SHARE = 0.05
_MAX_NOTES = 4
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
        self._turns = at_least("turns", turns, 0)
        self._k = at_least("k", k, 1)
        self._share = between("share", share, 0, 1)
        self._use_model = extract == "model"
        self._use_embeddings = embed
        self._carry_over = carry

    def start(self, services: Services) -> None:
        self._services = services
        self._log = EventLog()
        self._store = FactStore(services, self._use_model, self._use_embeddings)
        self._stored_groups = 0
        # The latest search is cached, because a turn can make several requests.
        self._search_key: tuple[int, str, int] | None = None
        self._chains: list[list[Statement]] = []
        self._count_tokens = lru_cache(64)(lambda text: services.count(Message("user", text)))

    def fresh(self) -> None:
        if self._carry_over:
            self._log.start_conversation()
        else:
            self.start(self._services)

    def add(self, event: Event) -> None:
        self._log.add(event)

    def select(self, asking: Asking) -> Selection:
        self._store_finished_turns(asking.turn)
        search_key = (asking.turn, asking.query, self._stored_groups)
        if search_key != self._search_key:
            self._chains = rank_sources(asking.query, self._k, self._store, self._log)
            self._search_key = search_key
        packer = BudgetPacker(self._log, asking, self._services, asking.budget)
        packer.take_window(self._turns, self._share)
        included, omitted = self._take_sources(packer, keep_free=(asking.budget or 0) * _NOTES_SHARE)
        notes = self._write_notes(included, omitted, packer)
        packer.take_window(self._turns)
        graph = self._store.graph
        statistics = {
            "triples": graph.triple_count,
            "terms": len(graph.communities),
            "communities": len(graph.community_sizes),
            "summaries": len(self._store.summaries),
            **self._store.counts,
        }
        return packer.selection(notes, statistics)

    def _store_finished_turns(self, current_turn: int) -> None:
        finished = [group for group in self._log.groups[self._stored_groups :] if group.turn < current_turn]
        for _, groups in groupby(finished, lambda group: group.turn):
            self._store.add_turn(list(groups))
        self._stored_groups += len(finished)

    def _take_sources(
        self, packer: BudgetPacker, keep_free: float
    ) -> tuple[list[Statement], list[Statement]]:
        """Returns the statements that were included, and the unrevised ones that did not fit."""
        included = []
        omitted = []
        for rank, chain in enumerate(self._chains):
            max_share = _BEST_SOURCE_SHARE if rank == 0 else _OTHER_SOURCE_SHARE
            # Newest first: a revision is safe to send without the original, but not the other way round.
            for statement in reversed(chain):
                group = statement.group
                if not packer.take([group], max_share, "graph", keep_free):
                    if len(chain) == 1:
                        omitted.append(statement)
                    break
                if group.shortened and statement.sentence.text not in packer.text_to_send(group):
                    break
                included.append(statement)
        return included, omitted

    def _write_notes(
        self, included: Sequence[Statement], omitted: Sequence[Statement], packer: BudgetPacker
    ) -> str:
        """Flags revoked statements and summarises the best omitted turn, as far as the budget allows."""
        lines = [
            f'- Revoked: "{old.sentence.text[:120]}" Since then: "{old.revoked_by.sentence.text[:120]}"'
            for old in included
            if old.revoked_by and old.revoked_by.group in packer
        ]
        if omitted:
            turn = omitted[0].group.turn
            if turn in self._store.summaries:
                lines.append(f"- Turn {turn}: {self._store.summaries[turn]}")
        lines = list(dict.fromkeys(lines))[:_MAX_NOTES]
        for count in range(len(lines), 0, -1):
            text = "\n".join([_HEADING, *lines[:count]])
            if packer.reserve(self._count_tokens(text)):
                return text
        return ""

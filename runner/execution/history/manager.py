"""One conversation's history, and the prompt that its policy makes of it. Each message is counted once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from runner.contract import Asking, Event, Kept, Selection
from runner.errors import CallFailed
from runner.execution.history.invariants import broken_rule
from runner.execution.history.policy_client import PolicyClient
from runner.models.metering.prompts import Count, PromptEntry, entry

BROKEN = "the history policy broke a rule"


@dataclass(frozen=True)
class Prompt:
    """Without the system prompt and tools. With no policy, `entries` is the keeper's own, growing list."""

    entries: Sequence[PromptEntry]
    parts: Mapping[str, int]
    # The tokens of all but the user's latest message: what the budget limits.
    history_tokens: int
    # The tokens at its start that the request before it started with too.
    shared: int
    selection: Selection | None = None


class HistoryManager:
    def __init__(self, count: Count, budget: int | None = None, policy: PolicyClient | None = None) -> None:
        self._count, self.budget, self.policy = count, budget, policy
        self.events: list[Event] = []
        self.places: dict[str, int] = {}
        self.turn = 0
        self._log: list[Event | None] = []
        self._entries: list[PromptEntry] = []
        self._partners: dict[str, list[str]] = defaultdict(list)
        self._stand_ins: dict[str, PromptEntry] = {}
        self.begin()

    def begin(self) -> None:
        """A conversation starts with nothing in its context, though a policy may carry something over."""
        self._log.append(None)
        self._whole: list[PromptEntry] = []
        self._parts: Counter[str] = Counter()
        self._callers: dict[str, str] = {}
        self._opener: int | None = None
        self._sent: Sequence[PromptEntry] = ()
        self._sent_tokens = 0

    @property
    def present(self) -> int:
        """How many of the events belong to this conversation."""
        return len(self._whole)

    @property
    def plain_tokens(self) -> int:
        return self._parts.total()

    def add(self, said: PromptEntry, name: str | None = None, sensitivity: str = "") -> None:
        message, place = said.message, len(self.events)
        name = name or f"e{place + 1}"
        if message.role == "user":
            self._close_turn()
            self.turn, self._opener = self.turn + 1, place
        if (caller := self._callers.pop(message.call_id or "", None)) and message.role == "tool":
            self._partners[caller].append(name)
            self._partners[name].append(caller)
        self._callers |= {call.id: name for call in message.calls}
        self._parts.update(said.tokens(self._count))
        self.places[name] = place
        self.events.append(
            Event(name, self.turn, replace(message, opaque=None), self._size(said), sensitivity)
        )
        self._log.append(self.events[-1])
        self._entries.append(said)
        self._whole.append(said)

    def _close_turn(self) -> None:
        """What the user said in it is history from now on."""
        if self._opener is not None:
            said = self._entries[self._opener]
            self._entries[self._opener] = self._whole[self._opener - len(self._entries)] = said.as_history()
            self._parts.update(self._entries[self._opener].tokens(self._count))
            self._parts.subtract(said.tokens(self._count))

    def _size(self, said: PromptEntry) -> int:
        return sum(said.tokens(self._count).values())

    def prompt(
        self,
        item: str | None,
        phase: Literal["route", "interpret", "answer"],
        probe: PromptEntry | None = None,
    ) -> Prompt:
        """A `probe` is a question on the side, which leaves the history as it was."""
        if self.policy is None:
            return self.unabridged(probe)
        asked = self._asked(probe)
        query = "".join(text for part, text in asked.parts if part == "user") if asked else ""
        selection = self.policy.select(
            item, self._log, Asking(query, self.turn + bool(probe), self.budget, phase)
        )
        entries, used = self._abridged(selection, probe)
        parts: Counter[str] = Counter()
        for said in entries:
            parts.update(said.tokens(self._count))
        same = (new.message == old.message for new, old in zip(entries, self._sent, strict=False))
        length = next(
            (n for n, is_same in enumerate(same) if not is_same), min(len(entries), len(self._sent))
        )
        self._sent = self._sent if probe else entries
        return Prompt(entries, parts, used, sum(map(self._size, entries[:length])), selection)

    def _asked(self, probe: PromptEntry | None) -> PromptEntry | None:
        return probe or (None if self._opener is None else self._entries[self._opener])

    def unabridged(self, probe: PromptEntry | None = None) -> Prompt:
        total, shared, parts = self._parts.total(), self._sent_tokens, self._parts.copy()
        if probe is None:
            asked = self._asked(None)
            self._sent_tokens = total
            return Prompt(self._whole, parts, total - (self._size(asked) if asked else 0), shared)
        parts["history"] += parts.pop("user", 0)
        parts.update(probe.tokens(self._count))
        return Prompt([*self._whole, probe], parts, total, shared)

    def _abridged(self, selection: Selection, probe: PromptEntry | None) -> tuple[list[PromptEntry], int]:
        if broken := broken_rule(selection.kept, self.events, self.places, self._partners):
            raise CallFailed("error", f"{BROKEN}: {broken}", 0)
        opener = len(self.events) if probe or self._opener is None else self._opener
        kept = [(place, self._sent_as(k)) for k in selection.kept if (place := self.places[k.id]) != opener]
        notes = self._count(selection.notes) if selection.notes else 0
        used = notes + sum(self._size(said) for _, said in kept)
        if self.budget is not None and used > self.budget:
            cause = f"it chose {used:,} tokens, and the budget is {self.budget:,}"
            raise CallFailed("error", f"{BROKEN}: {cause}", 0)
        asked = self._asked(probe)
        middle = [asked.after(selection.notes, notes, self._count)] if asked else []
        return [
            *(said.as_history() for place, said in kept if place < opener),
            *middle,
            *(said for place, said in kept if place > opener),
        ], used

    def _sent_as(self, kept: Kept) -> PromptEntry:
        original = self._entries[self.places[kept.id]]
        if kept.message is None:
            return original
        message = replace(kept.message, opaque=original.message.opaque)
        if kept.id not in self._stand_ins or self._stand_ins[kept.id].message != message:
            self._stand_ins[kept.id] = entry(message)
            self._size(self._stand_ins[kept.id])
        return self._stand_ins[kept.id]

"""Holds one conversation's history, and builds each prompt from what the history policy selects.

Each message's tokens are counted once, however often it is sent.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from runner.contract import Asking, Event, Kept, Selection
from runner.errors import CallFailed
from runner.execution.history.invariants import find_violation
from runner.execution.history.policy_client import PolicyClient
from runner.models.metering.prompts import PromptEntry, TokenCounter, entry

RULE_VIOLATION = "the history policy broke a rule"


@dataclass(frozen=True)
class Prompt:
    """A request's messages, without the system prompt and the tool schemas."""

    # With no policy, this is the manager's own list, which goes on growing.
    entries: Sequence[PromptEntry]
    tokens_by_component: Mapping[str, int]
    # The tokens that the budget limits: everything but the user's latest message.
    history_tokens: int
    # The length of the prefix that it shares with the previous request.
    shared_tokens: int
    selection: Selection | None = None


class HistoryManager:
    def __init__(
        self, count: TokenCounter, budget: int | None = None, policy: PolicyClient | None = None
    ) -> None:
        self._count = count
        self.budget = budget
        self.policy = policy
        self.events: list[Event] = []
        # Each event's index in `events`, by its id.
        self.indexes: dict[str, int] = {}
        self.turn = 0
        # The events as the policy receives them. None marks the start of a conversation.
        self._policy_log: list[Event | None] = []
        # The prompt entry for each of `events`.
        self._entries: list[PromptEntry] = []
        # Links each event that makes tool calls with their results, in both directions.
        self._partners: dict[str, list[str]] = defaultdict(list)
        # The policy's latest shortened version of each event, cached to avoid counting it again.
        self._shortened: dict[str, PromptEntry] = {}
        self.start_conversation()

    def start_conversation(self) -> None:
        """Starts a conversation with an empty context. A policy may still carry something over."""
        self._policy_log.append(None)
        # The current conversation in full, which is the tail of `_entries`.
        self._context: list[PromptEntry] = []
        self._context_tokens: Counter[str] = Counter()
        # The id of the event that made each unanswered tool call, by the call's id.
        self._pending_calls: dict[str, str] = {}
        # The index of the user's message that opened the current turn.
        self._query_index: int | None = None
        # The previous request: its entries if the policy selected them, or its size if it was sent in full.
        self._previous_entries: Sequence[PromptEntry] = ()
        self._previous_tokens = 0

    @property
    def current_event_count(self) -> int:
        """The number of events that belong to the current conversation."""
        return len(self._context)

    @property
    def plain_tokens(self) -> int:
        """The size of the current conversation with no policy applied."""
        return self._context_tokens.total()

    def add(self, new_entry: PromptEntry, event_id: str | None = None, sensitivity: str = "") -> None:
        message = new_entry.message
        index = len(self.events)
        event_id = event_id or f"e{index + 1}"
        if message.role == "user":
            self._close_turn()
            self.turn += 1
            self._query_index = index
        caller_id = self._pending_calls.pop(message.call_id or "", None)
        if caller_id and message.role == "tool":
            self._partners[caller_id].append(event_id)
            self._partners[event_id].append(caller_id)
        for call in message.calls:
            self._pending_calls[call.id] = event_id
        self._context_tokens.update(new_entry.tokens(self._count))
        tokens = self._total_tokens(new_entry)
        event = Event(event_id, self.turn, replace(message, opaque=None), tokens, sensitivity)
        self.indexes[event_id] = index
        self.events.append(event)
        self._policy_log.append(event)
        self._entries.append(new_entry)
        self._context.append(new_entry)

    def _close_turn(self) -> None:
        """Moves the tokens of the turn's user message from the `user` component to `history`."""
        if self._query_index is None:
            return
        query = self._entries[self._query_index]
        past_query = query.as_history()
        index_from_end = self._query_index - len(self._entries)
        self._entries[index_from_end] = past_query
        self._context[index_from_end] = past_query
        self._context_tokens.update(past_query.tokens(self._count))
        self._context_tokens.subtract(query.tokens(self._count))

    def _total_tokens(self, prompt_entry: PromptEntry) -> int:
        return sum(prompt_entry.tokens(self._count).values())

    def prompt(
        self,
        item: str | None,
        phase: Literal["route", "interpret", "answer"],
        probe: PromptEntry | None = None,
    ) -> Prompt:
        """Builds the next request's prompt. A `probe` is a side question that does not join the history."""
        if self.policy is None:
            return self.full_prompt(probe)
        query = probe or self._current_query()
        query_text = ""
        if query:
            query_text = "".join(text for component, text in query.parts if component == "user")
        turn = self.turn + 1 if probe else self.turn
        selection = self.policy.select(item, self._policy_log, Asking(query_text, turn, self.budget, phase))
        entries, history_tokens = self._apply_selection(selection, probe)
        tokens_by_component: Counter[str] = Counter()
        for prompt_entry in entries:
            tokens_by_component.update(prompt_entry.tokens(self._count))
        shared_tokens = self._shared_prefix_tokens(entries)
        if probe is None:
            self._previous_entries = entries
        return Prompt(entries, tokens_by_component, history_tokens, shared_tokens, selection)

    def _current_query(self) -> PromptEntry | None:
        return None if self._query_index is None else self._entries[self._query_index]

    def _shared_prefix_tokens(self, entries: Sequence[PromptEntry]) -> int:
        tokens = 0
        for current, previous in zip(entries, self._previous_entries, strict=False):
            if current.message != previous.message:
                break
            tokens += self._total_tokens(current)
        return tokens

    def full_prompt(self, probe: PromptEntry | None = None) -> Prompt:
        """Builds a prompt that holds the whole conversation, ignoring the policy and the budget."""
        total = self._context_tokens.total()
        shared_tokens = self._previous_tokens
        tokens_by_component = self._context_tokens.copy()
        if probe is None:
            query = self._current_query()
            query_tokens = self._total_tokens(query) if query else 0
            self._previous_tokens = total
            return Prompt(self._context, tokens_by_component, total - query_tokens, shared_tokens)
        # The probe becomes the user's latest message, so the one before it counts as history.
        tokens_by_component["history"] += tokens_by_component.pop("user", 0)
        tokens_by_component.update(probe.tokens(self._count))
        return Prompt([*self._context, probe], tokens_by_component, total, shared_tokens)

    def _apply_selection(
        self, selection: Selection, probe: PromptEntry | None
    ) -> tuple[list[PromptEntry], int]:
        """Checks the selection. Returns the entries to send, and how much of the budget they use."""
        violation = find_violation(selection.kept, self.events, self.indexes, self._partners)
        if violation:
            raise CallFailed("error", f"{RULE_VIOLATION}: {violation}", 0)
        query_index = len(self.events) if probe or self._query_index is None else self._query_index
        before_query = []
        after_query = []
        for kept in selection.kept:
            index = self.indexes[kept.id]
            if index < query_index:
                before_query.append(self._entry_to_send(kept))
            elif index > query_index:
                after_query.append(self._entry_to_send(kept))
        notes_tokens = self._count(selection.notes) if selection.notes else 0
        history_tokens = notes_tokens + sum(map(self._total_tokens, before_query + after_query))
        if self.budget is not None and history_tokens > self.budget:
            violation = f"it chose {history_tokens:,} tokens, and the budget is {self.budget:,}"
            raise CallFailed("error", f"{RULE_VIOLATION}: {violation}", 0)
        entries = [earlier.as_history() for earlier in before_query]
        # The query is always sent, whether or not the policy kept it, and the notes go in front of it.
        query = probe or self._current_query()
        if query:
            entries.append(query.after(selection.notes, notes_tokens, self._count))
        return entries + after_query, history_tokens

    def _entry_to_send(self, kept: Kept) -> PromptEntry:
        original = self._entries[self.indexes[kept.id]]
        if kept.message is None:
            return original
        message = replace(kept.message, opaque=original.message.opaque)
        shortened = self._shortened.get(kept.id)
        if shortened is None or shortened.message != message:
            shortened = entry(message)
            self._shortened[kept.id] = shortened
            # as_history() needs an entry that has been counted.
            shortened.tokens(self._count)
        return shortened

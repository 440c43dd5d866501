"""Reads users' conversation files with their probes, and contextweaver's scenario files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.contract import Message, ToolCall
from runner.errors import InputError, nearest, unknown
from runner.io.digests import value_digest
from runner.io.records import Record, read_json, read_yaml_records, record
from runner.models.metering.prompts import text_with_calls
from runner.models.wire import parse_messages
from runner.trajectories.trajectory import LoggedRequest, Probe, ScoringPoint, Trajectory, TrajectoryEvent

# Each accepted spelling of a role, and the role that it means.
_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "user_turn": "user",
    "human": "user",
    "assistant": "assistant",
    "agent_msg": "assistant",
    "agent": "assistant",
    "tool": "tool",
    "tool_result": "tool",
    "tool_call": "tool_call",
}
_CALL_SYNTAX = re.compile(r"([A-Za-z_][\w.]*)\((.*)\)", re.DOTALL)

# Conversations that follow one another, each with its id.
_Chain = list[tuple[str, Record]]


def read_conversations(paths: Sequence[Path]) -> list[Trajectory]:
    """Reads the files. A conversation that `follows` another is joined to it in one trajectory."""
    chains: dict[str, _Chain] = {}
    for path in paths:
        for name, conversation in _read_file(path, is_only_file=len(paths) == 1):
            previous = conversation.text("follows")
            if name in chains:
                raise conversation.error(f"the id {name!r} is used twice; give each conversation its own")
            if previous is None:
                chains[name] = []
            elif previous in chains and chains[previous][-1][0] == previous:
                chains[name] = chains[previous]
            else:
                raise conversation.error(
                    f"'follows' must name an earlier conversation that no other one follows, got {previous!r}"
                )
            chains[name].append((name, conversation))
    # A chain is listed under each of its members, so take it only under the first.
    return [_join_chain(chain) for name, chain in chains.items() if chain[0][0] == name]


def _read_file(path: Path, is_only_file: bool) -> Iterator[tuple[str, Record]]:
    """Yields each conversation in the file, with its id."""
    if path.suffix.lower() in (".yaml", ".yml"):
        records = list(read_yaml_records(path, "events"))
    else:
        records = list(read_json(path, "events", "role", "probes"))
    if not records:
        raise InputError(f"{path}: no conversations found; add at least one record with 'events'")
    first_keys = records[0].fields.keys()
    if "events" not in first_keys and first_keys & {"type", "role"}:
        # The file is a single conversation, with one event in each record.
        yield path.stem, Record(str(path), {"events": records})
        return
    id_prefix = "c" if is_only_file else f"{path.stem}-"
    for number, conversation in enumerate(records, 1):
        yield conversation.text("id") or f"{id_prefix}{number}", conversation


def _join_chain(chain: _Chain) -> Trajectory:
    parser = _ChainParser()
    for name, conversation in chain:
        id_prefix = f"{name}/" if len(chain) > 1 else ""
        parser.add_conversation(name, conversation, id_prefix)
    first_name = chain[0][0]
    scoring_points = sorted(parser.scoring_points, key=lambda point: point.after)
    if not scoring_points:
        scoring_points = [ScoringPoint(first_name, len(parser.events))]
    return Trajectory(first_name, parser.events, scoring_points, "\n\n".join(parser.system_prompts))


def _child_records(parent: Record, key: str) -> list[Record]:
    values = parent.fields.get(key) or []
    if not isinstance(values, list):
        raise parent.error(f"{key!r} must be a list, got {type(values).__name__}")
    place = f"{parent.place}, {key.removesuffix('s')}"
    return [
        value if isinstance(value, Record) else record(f"{place} {number}", value)
        for number, value in enumerate(values, 1)
    ]


def _reject_mistyped_keys(entry: Record, known: Sequence[str]) -> None:
    """Unknown keys are allowed as the user's own notes, but a typo would silently lose its labels."""
    for key in sorted(entry.fields.keys() - set(known)):
        suggestion = nearest(key, known, 0.8)
        if suggestion and suggestion not in entry.fields:
            raise entry.error(f"unknown key {key!r}; did you mean {suggestion!r}?")


def _text_list(entry: Record, key: str) -> list[str]:
    """Reads a field that holds one text or a list of them. Empty texts and duplicates are dropped."""
    raw: Any = entry.fields.get(key)
    values = raw if isinstance(raw, list) else [raw]
    texts = [Record(entry.place, {key: value}).text(key) for value in values]
    return list(dict.fromkeys(text for text in texts if text))


@dataclass
class _ChainParser:
    """Collects the events and probes of a chain of conversations."""

    events: list[TrajectoryEvent] = field(default_factory=list)
    scoring_points: list[ScoringPoint] = field(default_factory=list)
    system_prompts: list[str] = field(default_factory=list)
    # The 1-based position of each event, by its id.
    positions: dict[str, int] = field(default_factory=dict)
    # The ids of the tool calls that have no result yet.
    pending_calls: list[str] = field(default_factory=list)

    def add_conversation(self, name: str, conversation: Record, id_prefix: str) -> None:
        _reject_mistyped_keys(conversation, ("id", "events", "probes", "follows"))
        start = len(self.events)
        self.pending_calls = []
        for number, event in enumerate(_child_records(conversation, "events"), 1):
            event_id = id_prefix + (event.text("id") or f"e{number}")
            self._add_event(event_id, event, id_prefix, start)
        if not self.events:
            raise conversation.error("a conversation needs 'events', with at least one non-system message")
        if len(self.events) == start:
            # A follow-up that has only probes still needs an event to mark its fresh context.
            self._append(TrajectoryEvent(f"{id_prefix}start", Message("user", "Hello.")), conversation)
        self.events[start] = replace(self.events[start], is_fresh=start > 0)
        for number, probe in enumerate(_child_records(conversation, "probes"), 1):
            probe_id = probe.text("id") or f"p{number}"
            self._add_probe(f"{name}/{probe_id}", probe, id_prefix, start)

    def _append(self, event: TrajectoryEvent, source: Record) -> None:
        if event.id in self.positions:
            raise source.error(f"the id {event.id!r} is used twice; give each event its own")
        self.events.append(event)
        self.positions[event.id] = len(self.events)

    def _add_event(self, event_id: str, source: Record, id_prefix: str, start: int) -> None:
        role, text, calls = _parse_event(source)
        if role == "system":
            if text not in self.system_prompts:
                self.system_prompts.append(text)
            return
        starts_reply = len(self.events) == start or self.events[-1].message.role != "assistant"
        request = LoggedRequest() if starts_reply and role != "user" else None
        if role == "tool":
            call_id = self._match_call(event_id, source, id_prefix, request)
            message = Message("tool", text, call_id=call_id)
            request = None
        elif role == "user":
            message = Message("user", text)
            self.pending_calls = []
        elif role == "tool_call":
            message = Message("assistant", "", [_parse_call(event_id, text)])
        else:
            message = Message("assistant", text, calls)
        self.pending_calls += [call.id for call in message.calls]
        self._append(TrajectoryEvent(event_id, message, request, source.text("sensitivity") or ""), source)

    def _match_call(
        self, event_id: str, source: Record, id_prefix: str, request: LoggedRequest | None
    ) -> str:
        """Returns the id of the call that a tool result answers: the one that it names, or the oldest."""
        parent_id = source.text("tool_call_id", "parent_id")
        if not self.pending_calls:
            # Providers reject a result that has no call, so insert one.
            call = _parse_call(f"{event_id} call", "")
            message = Message("assistant", calls=[call])
            self._append(TrajectoryEvent(f"{event_id} call", message, request), source)
            self.pending_calls.append(call.id)
        # The result may name the call itself, or the event that made it.
        named_ids = (parent_id, _derive_call_id(f"{id_prefix}{parent_id}"))
        matches = [call_id for call_id in self.pending_calls if call_id in named_ids]
        call_id = matches[0] if matches else self.pending_calls[0]
        self.pending_calls.remove(call_id)
        return call_id

    def _add_probe(self, item_id: str, source: Record, id_prefix: str, start: int) -> None:
        known_keys = ("id", "query", "question", "gold", "revoked", "after", "answer", "outdated")
        _reject_mistyped_keys(source, known_keys)
        query = (source.text("query", "question") or "").strip()
        gold = self._resolve_event_ids(source, "gold", id_prefix)
        revoked = self._resolve_event_ids(source, "revoked", id_prefix)
        after_ids = self._resolve_event_ids(source, "after", id_prefix)
        after = max((self.positions[event_id] for event_id in after_ids), default=len(self.events))
        if not query or not gold:
            raise source.error("a probe needs 'query' and 'gold', and neither may be empty")
        if after <= start:
            raise source.error(
                f"'after' must name an event of the probe's own conversation, got {after_ids[0]!r}"
            )
        self._check_labels(source, gold, revoked, after)
        if any(point.item == item_id for point in self.scoring_points):
            raise source.error(f"the id {item_id!r} is used twice; give each probe its own")
        answer = (source.text("answer") or "").strip()
        probe = Probe(query, gold, revoked, answer or None, _text_list(source, "outdated"))
        self.scoring_points.append(ScoringPoint(item_id, after, probe))

    def _resolve_event_ids(self, source: Record, key: str, id_prefix: str) -> list[str]:
        """Looks each id up in the probe's own conversation first, and then as a full id."""
        event_ids = []
        for name in _text_list(source, key):
            if id_prefix + name in self.positions:
                event_ids.append(id_prefix + name)
            elif name in self.positions:
                event_ids.append(name)
            else:
                raise source.error(f"{key!r}: {unknown('event', name, self.positions)}")
        return event_ids

    def _check_labels(self, source: Record, gold: list[str], revoked: list[str], after: int) -> None:
        for event_id in (*gold, *revoked):
            if self.positions[event_id] > after:
                raise source.error(
                    f"the event {event_id!r} comes after the probe is asked; set 'after' to it or a later one"
                )
        for event_id in gold:
            message = self.events[self.positions[event_id] - 1].message
            if not text_with_calls(message).strip():
                raise source.error(f"the gold event {event_id!r} has no text; name one that holds the answer")
        for event_id in gold:
            if event_id in revoked:
                raise source.error(f"the event {event_id!r} is both gold and revoked; remove it from one")


def _parse_event(source: Record) -> tuple[str, str, Sequence[ToolCall]]:
    """Returns an event's role, text and tool calls."""
    spelling = (source.text("role", "type") or "").strip().lower()
    if spelling not in _ROLES:
        raise source.error(unknown("role", spelling, ("user", "assistant", "tool", "system")))
    has_blocks = isinstance(source.fields.get("content"), list)
    text = None if has_blocks else source.text("text", "content")
    # Reading it as a provider's assistant message extracts any content blocks and calls.
    parsed = next(parse_messages(source.fields | {"role": "assistant", "type": None}))
    if text is None and not has_blocks and not parsed.calls:
        raise source.error("an event needs 'text', 'content' or 'tool_calls'")
    return _ROLES[spelling], text or parsed.text, parsed.calls


def _parse_call(event_id: str, text: str) -> ToolCall:
    """Makes a call out of `tool(arguments)` or any other text, with an id and name that providers accept."""
    match = _CALL_SYNTAX.fullmatch(text.strip())
    if match:
        name, argument_text = match.groups()
    else:
        name = "tool"
        argument_text = text
    arguments = json.dumps({"input": argument_text} if argument_text else {}, ensure_ascii=False)
    return ToolCall(_derive_call_id(event_id), name.replace(".", "_")[:64], arguments)


def _derive_call_id(event_id: str) -> str:
    return f"call_{value_digest(event_id)[:16]}"

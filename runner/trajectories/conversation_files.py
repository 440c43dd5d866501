"""Users' conversations with their probes, and contextweaver's scenario files."""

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
from runner.models.metering.prompts import whole_text
from runner.models.wire import messages_of
from runner.trajectories.trajectory import LoggedRequest, Probe, ScoringPoint, Trajectory, TrajectoryEvent

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool", "tool_call")},
    "user_turn": "user",
    "human": "user",
    "agent_msg": "assistant",
    "agent": "assistant",
    "tool_result": "tool",
    "developer": "system",
}
_CALL = re.compile(r"([A-Za-z_][\w.]*)\((.*)\)", re.DOTALL)


def read_conversations(paths: Sequence[Path]) -> list[Trajectory]:
    """A conversation that `follows` another is joined to it."""
    chains: dict[str, list[tuple[str, Record]]] = {}
    for path in paths:
        for name, found in _conversations(path, is_alone=len(paths) == 1):
            earlier = found.text("follows")
            if name in chains:
                raise found.error(f"the id {name!r} is used twice")
            if earlier is not None and (earlier not in chains or chains[earlier][-1][0] != earlier):
                raise found.error(
                    f"'follows' must name an earlier conversation that no other follows: {earlier!r}"
                )
            chains[name] = chains[earlier] if earlier is not None else []
            chains[name].append((name, found))
    return [_joined(chain) for name, chain in chains.items() if chain[0][0] == name]


def _conversations(path: Path, is_alone: bool) -> Iterator[tuple[str, Record]]:
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    found = list(
        read_yaml_records(path, "events") if is_yaml else read_json(path, "events", "role", "probes")
    )
    if not found:
        raise InputError(f"{path}: no conversations")
    if "events" not in found[0].fields and found[0].fields.keys() & {"type", "role"}:
        yield path.stem, Record(str(path), {"events": found})
        return
    for number, entry in enumerate(found, 1):
        yield entry.text("id") or f"{'c' if is_alone else path.stem + '-'}{number}", entry


def _joined(chain: Sequence[tuple[str, Record]]) -> Trajectory:
    draft = _Draft()
    for name, found in chain:
        draft.add(name, found, f"{name}/" * (len(chain) > 1))
    scoring_points = sorted(draft.scoring_points, key=lambda stop: stop.after) or [
        ScoringPoint(chain[0][0], len(draft.events))
    ]
    return Trajectory(chain[0][0], draft.events, scoring_points, "\n\n".join(draft.system))


def _entries(found: Record, key: str) -> list[Record]:
    given = found.fields.get(key) or []
    if not isinstance(given, list):
        raise found.error(f"{key!r} must be a list")
    place = f"{found.place}, {key.removesuffix('s')}"
    return [e if isinstance(e, Record) else record(f"{place} {n}", e) for n, e in enumerate(given, 1)]


def _check_keys(found: Record, known: Sequence[str]) -> None:
    """Other keys are the user's own notes, but a mistyped one would lose its labels."""
    for key in sorted(found.fields.keys() - set(known)):
        if (close := nearest(key, known, 0.8)) and close not in found.fields:
            raise found.error(f"unknown key {key!r}; did you mean {close!r}?")


def _texts(found: Record, key: str) -> list[str]:
    given: Any = found.fields.get(key)
    entries = given if isinstance(given, list) else [given]
    return [*dict.fromkeys(filter(None, (Record(found.place, {key: e}).text(key) for e in entries)))]


@dataclass
class _Draft:
    events: list[TrajectoryEvent] = field(default_factory=list)
    scoring_points: list[ScoringPoint] = field(default_factory=list)
    system: list[str] = field(default_factory=list)
    # How many events there are up to each, itself included.
    ends: dict[str, int] = field(default_factory=dict)
    unanswered: list[str] = field(default_factory=list)

    def add(self, name: str, found: Record, prefix: str) -> None:
        _check_keys(found, ("id", "events", "probes", "follows"))
        start, self.unanswered = len(self.events), []
        for number, event in enumerate(_entries(found, "events"), 1):
            self._event(prefix + (event.text("id") or f"e{number}"), event, prefix, start)
        if len(self.events) == start and not start:
            raise found.error("a conversation needs 'events'")
        # One that only asks starts anew all the same.
        if len(self.events) == start:
            self._put(TrajectoryEvent(f"{prefix}start", Message("user", "Hello.")), found)
        self.events[start] = replace(self.events[start], is_fresh=start > 0)
        for number, probe in enumerate(_entries(found, "probes"), 1):
            self._probe(f"{name}/{probe.text('id') or f'p{number}'}", probe, prefix, start)

    def _put(self, said: TrajectoryEvent, found: Record) -> None:
        if said.id in self.ends:
            raise found.error(f"the id {said.id!r} is used twice")
        self.events.append(said)
        self.ends[said.id] = len(self.events)

    def _event(self, name: str, found: Record, prefix: str, start: int) -> None:
        given = (found.text("role", "type") or "").strip().lower()
        if given not in _ROLES:
            raise found.error(unknown("role", given, ("user", "assistant", "tool", "system")))
        role, has_blocks = _ROLES[given], isinstance(found.fields.get("content"), list)
        text = None if has_blocks else found.text("text", "content")
        wire = next(messages_of(found.fields | {"role": "assistant", "type": None}))
        if text is None and not (has_blocks or wire.calls):
            raise found.error("an event needs 'text'")
        text = text or wire.text
        if role == "system":
            self.system += [text] * (text not in self.system)
            return
        is_reply = len(self.events) == start or self.events[-1].message.role != "assistant"
        request = LoggedRequest() if is_reply and role != "user" else None
        if role == "tool":
            answered = found.text("tool_call_id", "parent_id")
            if not self.unanswered:
                # A provider takes no result without its call.
                call = _call(f"{name} call", "")
                self._put(TrajectoryEvent(f"{name} call", Message("assistant", calls=[call]), request), found)
                self.unanswered.append(call.id)
            named = (answered, _call(f"{prefix}{answered}", "").id)
            call_id = next((call for call in self.unanswered if call in named), self.unanswered[0])
            self.unanswered.remove(call_id)
            message, request = Message("tool", text, call_id=call_id), None
        elif role == "user":
            message, self.unanswered = Message("user", text), []
        else:
            calls = [_call(name, text)] if role == "tool_call" else wire.calls
            message = Message("assistant", text * (role != "tool_call"), calls)
            self.unanswered += [call.id for call in calls]
        self._put(TrajectoryEvent(name, message, request, found.text("sensitivity") or ""), found)

    def _probe(self, item: str, found: Record, prefix: str, start: int) -> None:
        _check_keys(found, ("id", "query", "question", "gold", "revoked", "after", "answer", "outdated"))

        def named(key: str) -> list[str]:
            names = [prefix + name if prefix + name in self.ends else name for name in _texts(found, key)]
            if missing := next((name for name in names if name not in self.ends), None):
                raise found.error(f"{key!r}: {unknown('event', missing, self.ends)}")
            return names

        query, gold, revoked = (
            (found.text("query", "question") or "").strip(),
            named("gold"),
            named("revoked"),
        )
        after = max((self.ends[name] for name in named("after")), default=len(self.events))
        if not query or not gold:
            raise found.error("a probe needs 'query' and 'gold'")
        if after <= start:
            raise found.error("'after' must name an event of the probe's own conversation")
        if late := next((name for name in (*gold, *revoked) if self.ends[name] > after), None):
            raise found.error(f"{late!r} comes after the probe is asked")
        if mute := next(
            (n for n in gold if not whole_text(self.events[self.ends[n] - 1].message).strip()), None
        ):
            raise found.error(f"the gold {mute!r} has no text")
        if both := next((name for name in gold if name in revoked), None):
            raise found.error(f"{both!r} is both gold and revoked")
        if any(stop.item == item for stop in self.scoring_points):
            raise found.error(f"the id {item!r} is used twice")
        probe = Probe(query, gold, revoked, found.text("answer") or None, _texts(found, "outdated"))
        self.scoring_points.append(ScoringPoint(item, after, probe))


def _call(event: str, text: str) -> ToolCall:
    """From `tool(arguments)`, or any text, under names that a provider takes."""
    name, given = written.groups() if (written := _CALL.fullmatch(text.strip())) else ("tool", text)
    arguments = json.dumps({"input": given} if given else {}, ensure_ascii=False)
    return ToolCall(f"call_{value_digest(event)[:16]}", name.replace(".", "_")[:64], arguments)

"""Generates seeded development conversations, where facts are set, changed and withdrawn long before a probe.

All choices come from one random stream, so reordering the calls to the sampler changes every conversation.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runner.contract import Message, ToolCall
from runner.models.tool_schemas import built_in_schemas
from runner.trajectories.template_sampler import TemplateSampler, templates
from runner.trajectories.trajectory import LoggedRequest, Probe, ScoringPoint, Trajectory, TrajectoryEvent

TURNS = 20
_TOPIC_COUNT = 9
_PROBE_COUNT = 4
# Facts are set and revised early, so that no short window holds them at the end.
_LAST_TURN_TO_SET = 9
_LAST_TURN_TO_REVISE = 14
# What happens to a fact after it is set, and who states it. Entries are repeated to weight the choice.
_REVISIONS = (*[()] * 8, *[("change",)] * 7, *[("change", "change")] * 2, *[("withdraw",)] * 3)
_SPEAKERS = (*["user"] * 7, "assistant", "assistant", "tool")


@dataclass
class _Fact:
    name: str
    # Another name that people use for the same thing.
    alias: str
    value_template: str
    value: str | None = None
    outdated_values: list[str] = field(default_factory=list)
    # The id of the event that last set, changed or withdrew it.
    source_event: str = ""
    # The ids of the events that state its current value, and of those that state an earlier one.
    current_events: list[str] = field(default_factory=list)
    revoked_events: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _FactUpdate:
    fact: _Fact
    # "set", "change" or "withdraw".
    action: str
    speaker: str


def generate(seed: int, number: int, system: str) -> Trajectory:
    name = f"c{number}"
    sampler = TemplateSampler(seed, number)
    writer = _ConversationWriter(sampler)
    for turn in range(1, TURNS + 1):
        writer.write_turn(turn)
    scoring_points = [
        ScoringPoint(f"{name}/p{probe_number}", len(writer.events), writer.make_probe(fact))
        for probe_number, fact in enumerate(sampler.sample(writer.facts, _PROBE_COUNT), 1)
    ]
    tools = [built_in_schemas()[tool] for tool in templates()["tools"]]
    return Trajectory(name, writer.events, scoring_points, system, tools)


class _ConversationWriter:
    def __init__(self, sampler: TemplateSampler) -> None:
        self._sampler = sampler
        self._used_values: set[str] = set()
        self.events: list[TrajectoryEvent] = []
        self.facts = self._choose_facts()
        self._updates_by_turn = self._plan_updates()

    def _choose_facts(self) -> list[_Fact]:
        sampler = self._sampler
        facts = []
        for name, alias, value_template in sampler.sample(templates()["topics"], _TOPIC_COUNT):
            places = [""]
            if sampler.chance(0.2):
                # Look-alikes: the same setting for two places, such as staging and production.
                places = sampler.sample(sampler.choice(templates()["places"]), 2)
            for place in places:
                facts.append(_Fact(f"{place} {name}".strip(), f"{place} {alias}".strip(), value_template))
        return facts

    def _plan_updates(self) -> dict[int, list[_FactUpdate]]:
        sampler = self._sampler
        updates_by_turn = defaultdict(list)
        for fact in self.facts:
            first_turn = 1 + sampler.below(_LAST_TURN_TO_SET)
            revisions = sampler.choice(_REVISIONS)
            possible_turns = range(first_turn + 1, _LAST_TURN_TO_REVISE + 1)
            later_turns = sorted(sampler.sample(possible_turns, len(revisions)))
            for turn, action in zip((first_turn, *later_turns), ("set", *revisions), strict=True):
                speaker = "user" if action == "withdraw" else sampler.choice(_SPEAKERS)
                updates_by_turn[turn].append(_FactUpdate(fact, action, speaker))
        return updates_by_turn

    def write_turn(self, turn: int) -> None:
        updates = self._updates_by_turn[turn]
        self._write_request(updates)
        self._write_tool_calls(updates)
        self._write_reply(updates)

    def _write_request(self, updates: Sequence[_FactUpdate]) -> None:
        sampler = self._sampler
        sentences = [sampler.line("request")]
        for _ in range(sampler.below(3)):
            sentences.append(sampler.line("aside"))
        if sampler.chance(0.5):
            sentences.append(sampler.line("chatter", name=sampler.choice(self.facts).name))
        self._insert_updates(sentences, updates, "user")
        self._add_event(Message("user"), sentences)

    def _write_tool_calls(self, updates: Sequence[_FactUpdate]) -> None:
        call_count = self._sampler.choice((0, 1, 1, 1, 2))
        call_templates = [self._sampler.choice(templates()["work"]) for _ in range(call_count)]
        for template in call_templates:
            self._write_tool_call(template, [])
        # A tool states its facts in the result of one more call, which reads the settings.
        if any(update.speaker == "tool" for update in updates):
            self._write_tool_call(templates()["settings"], updates)

    def _write_tool_call(self, template: Any, updates: Sequence[_FactUpdate]) -> None:
        tool, arguments, result_blocks = self._sampler.tool_call(template)
        call = ToolCall(f"call_{len(self.events)}", tool, json.dumps(arguments))
        self._add_event(Message("assistant", calls=[call]), [self._sampler.line("opening")])
        self._insert_updates(result_blocks, updates, "tool")
        self._add_event(Message("tool", call_id=call.id), result_blocks)

    def _write_reply(self, updates: Sequence[_FactUpdate]) -> None:
        sampler = self._sampler
        sentences = [sampler.line("report") for _ in range(3 + sampler.below(6))]
        self._insert_updates(sentences, updates, "assistant")
        # The assistant sometimes repeats a value that the user has just given.
        for update in updates:
            fact = update.fact
            if update.speaker == "user" and fact.value and sampler.chance(0.4):
                sentences.insert(0, sampler.line("echo", name=fact.name, new=fact.value))
                fact.current_events.append(self._next_event_id)
        self._add_event(Message("assistant"), sentences)

    @property
    def _next_event_id(self) -> str:
        return f"e{len(self.events) + 1}"

    def _add_event(self, message: Message, parts: list[str]) -> None:
        separator = "\n" if message.role == "tool" else " "
        message = replace(message, text=separator.join(parts))
        request = LoggedRequest() if message.role == "assistant" else None
        self.events.append(TrajectoryEvent(self._next_event_id, message, request))

    def _insert_updates(self, parts: list[str], updates: Sequence[_FactUpdate], speaker: str) -> None:
        """Applies this speaker's updates, and inserts a sentence for each at a random place in `parts`."""
        for update in updates:
            if update.speaker == speaker:
                sentence = self._apply_update(update)
                parts.insert(self._sampler.below(len(parts) + 1), sentence)

    def _apply_update(self, update: _FactUpdate) -> str:
        """Updates the fact as of the next event, and returns the sentence that states the update."""
        fact = update.fact
        old_value = fact.value or ""
        fact.value = None if update.action == "withdraw" else self._new_value(fact)
        if old_value:
            fact.outdated_values.append(old_value)
        fact.revoked_events += fact.current_events
        fact.source_event = self._next_event_id
        fact.current_events = [self._next_event_id]
        uses_alias = update.action != "set" and self._sampler.chance(0.3)
        return self._sampler.line(
            f"{update.speaker}_{update.action}",
            name=fact.alias if uses_alias else fact.name,
            key=fact.name.replace(" ", "_"),
            old=old_value,
            new=fact.value or "",
        )

    def _new_value(self, fact: _Fact) -> str:
        """No value may contain another, so that finding one in a text is never ambiguous."""
        while True:
            value = self._sampler.fill(fact.value_template)
            if not any(value in other or other in value for other in self._used_values):
                self._used_values.add(value)
                return value

    def make_probe(self, fact: _Fact) -> Probe:
        name = fact.alias if self._sampler.chance(0.3) else fact.name
        query = self._sampler.line("question", name=name)
        return Probe(query, [fact.source_event], fact.revoked_events, fact.value, fact.outdated_values)

"""Seeded development conversations, in which facts are set, changed and withdrawn long before a probe."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, replace

from runner.contract import Message, ToolCall
from runner.models.tool_schemas import built_in_schemas
from runner.trajectories.template_sampler import TemplateSampler, templates
from runner.trajectories.trajectory import LoggedRequest, Probe, ScoringPoint, Trajectory, TrajectoryEvent

TURNS = 20
_FACTS, _PROBES = 9, 4
# A fact is set by the first of these turns and settled by the second, so that no short window holds it.
_SET_BY, _SETTLED_BY = 9, 14
_FATES = (*[()] * 8, *[("change",)] * 7, *[("change", "change")] * 2, *[("withdraw",)] * 3)
_SPEAKERS = (*["user"] * 7, "assistant", "assistant", "tool")


@dataclass
class _Fact:
    # What it is called, and what else.
    name: str
    alias: str
    pattern: str
    value: str | None = None
    outdated: list[str] = field(default_factory=list)
    source: str = ""
    # The events that hold its present value, and those that hold an earlier one.
    holders: list[str] = field(default_factory=list)
    revoked: list[str] = field(default_factory=list)


def generate(seed: int, number: int, system: str) -> Trajectory:
    writer, name = _Writer(TemplateSampler(seed, number)), f"c{number}"
    for turn in range(1, TURNS + 1):
        writer.turn(turn)
    probes = [writer.probe(fact) for fact in writer.sampler.some(writer.facts, _PROBES)]
    scoring_points = [
        ScoringPoint(f"{name}/p{n}", len(writer.events), probe) for n, probe in enumerate(probes, 1)
    ]
    return Trajectory(
        name,
        writer.events,
        scoring_points,
        system,
        [built_in_schemas()[tool] for tool in templates()["tools"]],
    )


class _Writer:
    def __init__(self, sampler: TemplateSampler) -> None:
        self.sampler, self.events, self.facts = sampler, list[TrajectoryEvent](), list[_Fact]()
        self._plan: dict[int, list[tuple[_Fact, str, str]]] = defaultdict(list)
        self._values: set[str] = set()
        for name, alias, pattern in sampler.some(templates()["topics"], _FACTS):
            # Look-alikes: the same setting for two places.
            places = sampler.some(sampler.one(templates()["places"]), 2) if sampler.chance(0.2) else [""]
            self.facts += [_Fact(f"{p} {name}".strip(), f"{p} {alias}".strip(), pattern) for p in places]
        for fact in self.facts:
            first, fate = 1 + sampler.below(_SET_BY), sampler.one(_FATES)
            later = sorted(sampler.some(range(first + 1, _SETTLED_BY + 1), len(fate)))
            for turn, act in zip((first, *later), ("set", *fate), strict=True):
                self._plan[turn].append((fact, act, "user" if act == "withdraw" else sampler.one(_SPEAKERS)))

    def turn(self, turn: int) -> None:
        sampler, acts = self.sampler, self._plan[turn]
        said = [sampler.say("request"), *(sampler.say("aside") for _ in range(sampler.below(3)))]
        if sampler.chance(0.5):
            said.append(sampler.say("chatter", name=sampler.one(self.facts).name))
        self._add(Message("user"), self._with_facts(said, acts, "user"))
        kinds = [sampler.one(templates()["work"]) for _ in range(sampler.one((0, 1, 1, 1, 2)))]
        for kind in [*kinds, *[templates()["settings"]] * any(who == "tool" for _, _, who in acts)]:
            tool, arguments, lines = sampler.work(kind)
            call = ToolCall(f"call_{len(self.events)}", tool, json.dumps(arguments))
            self._add(Message("assistant", calls=[call]), [sampler.say("opening")])
            self._add(
                Message("tool", call_id=call.id), self._with_facts(lines, acts * (kind not in kinds), "tool")
            )
        reply = self._with_facts(
            [sampler.say("report") for _ in range(3 + sampler.below(6))], acts, "assistant"
        )
        for fact in (fact for fact, _, who in acts if who == "user" and fact.value and sampler.chance(0.4)):
            reply.insert(0, sampler.say("echo", name=fact.name, new=fact.value or ""))
            fact.holders.append(self._next_id)
        self._add(Message("assistant"), reply)

    @property
    def _next_id(self) -> str:
        return f"e{len(self.events) + 1}"

    def _add(self, message: Message, parts: list[str]) -> None:
        text = ("\n" if message.role == "tool" else " ").join(parts)
        request = LoggedRequest() if message.role == "assistant" else None
        self.events.append(TrajectoryEvent(self._next_id, replace(message, text=text), request))

    def _with_facts(
        self, parts: list[str], acts: list[tuple[_Fact, str, str]], model_handle: str
    ) -> list[str]:
        for fact, act in ((fact, act) for fact, act, who in acts if who == model_handle):
            old, fact.value = fact.value or "", None if act == "withdraw" else self._new_value(fact)
            name = fact.alias if act != "set" and self.sampler.chance(0.3) else fact.name
            key = fact.name.replace(" ", "_")
            text = self.sampler.say(
                f"{model_handle}_{act}", name=name, key=key, old=old, new=fact.value or ""
            )
            parts.insert(self.sampler.below(len(parts) + 1), text)
            fact.outdated += [old] * bool(old)
            fact.revoked += fact.holders
            fact.source, fact.holders = self._next_id, [self._next_id]
        return parts

    def _new_value(self, fact: _Fact) -> str:
        """No part of another, so that a value in the text is always that value."""
        while True:
            value = self.sampler.fill(fact.pattern)
            if not any(value in other or other in value for other in self._values):
                self._values.add(value)
                return value

    def probe(self, fact: _Fact) -> Probe:
        query = self.sampler.say("question", name=fact.alias if self.sampler.chance(0.3) else fact.name)
        return Probe(query, [fact.source], fact.revoked, fact.value, fact.outdated)

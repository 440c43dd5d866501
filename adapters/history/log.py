"""A conversation's events, in units that are kept or dropped whole: a message, with its calls' results."""

from dataclasses import dataclass, field

from runner.contract import Event, Message


@dataclass(eq=False)
class Unit:
    # Its number in the log, and each of its events with its place among all events.
    number: int
    events: list[tuple[int, Event]] = field(default_factory=list)
    tokens: int = 0
    # What stands in for some of its events, by their ids.
    stand_ins: dict[str, Message] = field(default_factory=dict)
    # Shortened copies of it, by the tokens that they had to fit.
    cuts: "dict[int, Unit | None]" = field(default_factory=dict)

    @property
    def first(self) -> Event:
        return self.events[0][1]

    @property
    def turn(self) -> int:
        return self.first.turn

    @property
    def is_talk(self) -> bool:
        """False for calls and results."""
        return self.first.message.role != "tool" and not self.first.message.calls

    @property
    def messages(self) -> list[Message]:
        return [self.stand_ins.get(event.id, event.message) for _, event in self.events]

    @property
    def text(self) -> str:
        return "\n".join(
            text
            for m in self.messages
            for text in (m.text, *(f"{c.name} {c.arguments}" for c in m.calls))
            if text
        )


class EventLog:
    def __init__(self) -> None:
        self.units: list[Unit] = []
        self.size = 0
        # The user's message that starts each turn.
        self.openers: dict[int, Unit] = {}
        # And the assistant's last words in each.
        self.closers: dict[int, Unit] = {}
        # The first unit of the present conversation.
        self.start = 0
        self._callers: dict[str, Unit] = {}

    def fresh(self) -> None:
        self.start, self._callers = len(self.units), {}

    def add(self, event: Event, stand_in: Message | None = None, tokens: int | None = None) -> Unit:
        message = event.message
        unit = self._callers.pop(message.call_id or "", None) if message.role == "tool" else None
        if unit is None:
            self.units.append(unit := Unit(len(self.units)))
        unit.events.append((self.size, event))
        unit.tokens += event.tokens if tokens is None else tokens
        unit.cuts.clear()
        if stand_in:
            unit.stand_ins[event.id] = stand_in
        if message.role == "user":
            self.openers[event.turn] = unit
        elif unit.is_talk:
            self.closers[event.turn] = unit
        self._callers |= {call.id: unit for call in message.calls}
        self.size += 1
        return unit

    def since(self, turn: int) -> list[Unit]:
        """Those of the present conversation from that turn on, newest first."""
        first = len(self.units)
        while first > self.start and self.units[first - 1].turn >= turn:
            first -= 1
        return self.units[first:][::-1]

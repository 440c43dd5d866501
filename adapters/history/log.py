"""Stores a conversation's events in groups, so that a tool call is never separated from its result."""

from dataclasses import dataclass, field

from runner.contract import Event, Message


@dataclass(eq=False)
class EventGroup:
    """A message and the results of its tool calls, which are kept or dropped together."""

    # The group's index in the log.
    number: int
    # Each event with its index among all of the log's events.
    events: list[tuple[int, Event]] = field(default_factory=list)
    tokens: int = 0
    # Messages to send in place of the originals, by event id.
    replacements: dict[str, Message] = field(default_factory=dict)
    # A cache of shortened copies, by token limit.
    shortened: "dict[int, EventGroup | None]" = field(default_factory=dict)

    @property
    def first(self) -> Event:
        return self.events[0][1]

    @property
    def turn(self) -> int:
        return self.first.turn

    @property
    def is_chat(self) -> bool:
        """True for a plain message; False for tool calls and their results."""
        return self.first.message.role != "tool" and not self.first.message.calls

    @property
    def messages(self) -> list[Message]:
        return [self.replacements.get(event.id, event.message) for _, event in self.events]

    @property
    def text(self) -> str:
        texts = []
        for message in self.messages:
            if message.text:
                texts.append(message.text)
            for call in message.calls:
                texts.append(f"{call.name} {call.arguments}")
        return "\n".join(texts)


class EventLog:
    def __init__(self) -> None:
        self.groups: list[EventGroup] = []
        self.event_count = 0
        # By turn: the user's message that starts it, and the assistant's last plain message in it.
        self.user_messages: dict[int, EventGroup] = {}
        self._final_replies: dict[int, EventGroup] = {}
        # The index of the current conversation's first group.
        self._conversation_start = 0
        self._pending_calls: dict[str, EventGroup] = {}

    def start_conversation(self) -> None:
        self._conversation_start = len(self.groups)
        self._pending_calls = {}

    def add(self, event: Event, replacement: Message | None = None, tokens: int | None = None) -> EventGroup:
        """Adds a tool result to the group of its call, and any other event to a new group."""
        message = event.message
        group = None
        if message.role == "tool":
            group = self._pending_calls.pop(message.call_id or "", None)
        if group is None:
            group = EventGroup(len(self.groups))
            self.groups.append(group)
        group.events.append((self.event_count, event))
        group.tokens += event.tokens if tokens is None else tokens
        group.shortened.clear()
        if replacement:
            group.replacements[event.id] = replacement
        if message.role == "user":
            self.user_messages[event.turn] = group
        elif group.is_chat:
            self._final_replies[event.turn] = group
        for call in message.calls:
            self._pending_calls[call.id] = group
        self.event_count += 1
        return group

    def request_and_reply(self, turn: int) -> list[EventGroup]:
        """Returns the turn's user message and final reply, where it has them."""
        groups = (self.user_messages.get(turn), self._final_replies.get(turn))
        return [group for group in groups if group is not None]

    def since(self, turn: int) -> list[EventGroup]:
        """Returns the current conversation's groups from that turn on, newest first."""
        first = len(self.groups)
        while first > self._conversation_start and self.groups[first - 1].turn >= turn:
            first -= 1
        return self.groups[first:][::-1]

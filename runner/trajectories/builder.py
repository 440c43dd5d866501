"""Builds one trajectory from a log, record by record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from runner.contract import Message, ToolSchema, Usage
from runner.models.metering.prompts import text_with_calls
from runner.trajectories.trajectory import LoggedRequest, Trajectory, TrajectoryEvent, turn_scoring_points


@dataclass
class TrajectoryBuilder:
    events: list[TrajectoryEvent] = field(default_factory=list)
    system_prompts: list[str] = field(default_factory=list)
    tools: Sequence[ToolSchema] = ()
    # True between a compaction and the next event.
    starts_fresh: bool = False
    # The index in `events` of each reply, by the reply's id.
    reply_indexes: dict[object, int] = field(default_factory=dict)
    latest_reply_index: int | None = None

    def add(self, message: Message, request: LoggedRequest | None = None, reply_id: object = None) -> None:
        """Adds a message, merging the pieces of one that was logged in several records.

        Pieces belong together if they share a reply id or, without ids, are consecutive and share a role.
        """
        if message.role == "system":
            if message.text not in self.system_prompts:
                self.system_prompts.append(message.text)
        elif message.role == "assistant" and reply_id is not None and reply_id in self.reply_indexes:
            self._merge(self.reply_indexes[reply_id], message, request)
        elif reply_id is None and self._continues_last_event(message):
            self._merge(len(self.events) - 1, message, request)
        else:
            self._append(message, request, reply_id)

    def _continues_last_event(self, message: Message) -> bool:
        if not self.events or self.starts_fresh or message.role == "tool":
            return False
        return message.role == self.events[-1].message.role

    def _append(self, message: Message, request: LoggedRequest | None, reply_id: object) -> None:
        index = len(self.events)
        if message.role == "assistant":
            self.reply_indexes[reply_id] = index
            self.latest_reply_index = index
            request = request or LoggedRequest()
        else:
            request = None
        self.events.append(TrajectoryEvent(f"e{index + 1}", message, request, is_fresh=self.starts_fresh))
        self.starts_fresh = False

    def _merge(self, index: int, piece: Message, request: LoggedRequest | None) -> None:
        event = self.events[index]
        texts = [event.message.text]
        is_repeat = piece.role == "assistant" and piece.text == event.message.text
        if not is_repeat:
            texts.append(piece.text)
        new_calls = [call for call in piece.calls if call not in event.message.calls]
        merged = replace(
            event.message, text="\n".join(filter(None, texts)), calls=[*event.message.calls, *new_calls]
        )
        self.events[index] = replace(event, message=merged)
        if request:
            self.set_usage(index, request.usage)

    def set_usage(self, index: int | None, usage: Usage | None) -> None:
        if index is None or usage is None:
            return
        event = self.events[index]
        if event.request:
            self.events[index] = replace(event, request=replace(event.request, usage=usage))

    def compact(self, kept: Iterable[Message] = (), summary: str = "") -> None:
        """Records a compaction: the context restarts from a summary and the messages that the agent kept."""
        texts = [summary, *map(text_with_calls, kept)]
        self.starts_fresh = bool(self.events)
        self.reply_indexes = {}
        if any(texts):
            self.add(Message("user", "\n".join(filter(None, texts))))

    def rewind(self, length: int) -> None:
        """Drops the events after the first `length`, if they include a turn that the user abandoned."""
        if any(event.message.role == "user" for event in self.events[length:]):
            del self.events[length:]
            self.reply_indexes = {
                reply_id: index for reply_id, index in self.reply_indexes.items() if index < length
            }
            self.latest_reply_index = None

    def build(self, name: str) -> Trajectory:
        scoring_points = turn_scoring_points(name, self.events)
        return Trajectory(name, self.events, scoring_points, "\n\n".join(self.system_prompts), self.tools)

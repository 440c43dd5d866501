"""One conversation, as a log's records build it up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from runner.contract import Message, ToolSchema, Usage
from runner.models.metering.prompts import whole_text
from runner.trajectories.trajectory import LoggedRequest, Trajectory, TrajectoryEvent, turn_scoring_points


@dataclass
class TrajectoryBuilder:
    events: list[TrajectoryEvent] = field(default_factory=list)
    system: list[str] = field(default_factory=list)
    tools: Sequence[ToolSchema] = ()
    is_fresh: bool = False
    # Where each reply starts, by its id; and the latest's place.
    replies: dict[object, int] = field(default_factory=dict)
    latest: int | None = None

    def add(self, message: Message, request: LoggedRequest | None = None, reply: object = None) -> None:
        """A reply may be logged in pieces: those with one id or, without ids, those in a row."""
        last = self.events[-1].message.role if self.events and not self.is_fresh else None
        if message.role == "system":
            self.system += [message.text] * (message.text not in self.system)
        elif message.role == "assistant" and reply is not None and reply in self.replies:
            self._extend(self.replies[reply], message, request)
        elif reply is None and message.role == last != "tool":
            self._extend(len(self.events) - 1, message, request)
        else:
            if message.role == "assistant":
                self.replies[reply] = self.latest = len(self.events)
            request = (request or LoggedRequest()) if message.role == "assistant" else None
            self.events.append(
                TrajectoryEvent(f"e{len(self.events) + 1}", message, request, is_fresh=self.is_fresh)
            )
            self.is_fresh = False

    def _extend(self, place: int, more: Message, request: LoggedRequest | None) -> None:
        said = self.events[place]
        is_repeat = more.role == "assistant" and more.text == said.message.text
        text = "\n".join(filter(None, [said.message.text, more.text * (not is_repeat)]))
        calls = [*said.message.calls, *(call for call in more.calls if call not in said.message.calls)]
        self.events[place] = replace(said, message=replace(said.message, text=text, calls=calls))
        self.charge(place, request.usage if request else None)

    def charge(self, place: int | None, usage: Usage | None) -> None:
        if place is not None and usage and (request := self.events[place].request):
            self.events[place] = replace(self.events[place], request=replace(request, usage=usage))

    def compact(self, kept: Iterable[Message] = (), summary: str = "") -> None:
        """The agent started again, from a summary and what it chose to keep."""
        texts = [summary, *map(whole_text, kept)]
        self.is_fresh, self.replies = bool(self.events), {}
        if any(texts):
            self.add(Message("user", "\n".join(filter(None, texts))))

    def rewind(self, length: int) -> None:
        """The user went back, and what was said since is abandoned."""
        if any(said.message.role == "user" for said in self.events[length:]):
            del self.events[length:]
            self.replies = {reply: place for reply, place in self.replies.items() if place < length}
            self.latest = None

    def trajectory(self, name: str) -> Trajectory:
        return Trajectory(
            name, self.events, turn_scoring_points(name, self.events), "\n\n".join(self.system), self.tools
        )

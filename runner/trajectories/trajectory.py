"""A trajectory is a fixed conversation, with the points in it at which items are scored."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.contract import Message, ToolSchema, Usage


@dataclass(frozen=True)
class LoggedRequest:
    """What a log records about the request that produced a reply."""

    model: str | None = None
    when: str | None = None
    usage: Usage | None = None


@dataclass(frozen=True)
class TrajectoryEvent:
    id: str
    message: Message
    # Set on the first message of each reply.
    request: LoggedRequest | None = None
    sensitivity: str = ""
    # True if the agent's context restarts here: in a follow-up conversation, or after a compaction.
    is_fresh: bool = False


@dataclass(frozen=True)
class Probe:
    """A question about earlier events. `gold` and `revoked` hold event ids."""

    query: str
    gold: Sequence[str]
    revoked: Sequence[str] = ()
    # The current value and the values that it replaced, if they are known.
    answer: str | None = None
    outdated: Sequence[str] = ()


@dataclass(frozen=True)
class ScoringPoint:
    """Where an item is scored. The item is charged for the requests since the previous scoring point."""

    item: str
    # The number of events before it.
    after: int
    probe: Probe | None = None


def turn_scoring_points(name: str, events: Sequence[TrajectoryEvent]) -> list[ScoringPoint]:
    """Returns a scoring point at the end of each turn that has a reply."""
    scoring_points = []
    turn = 0
    has_reply = False
    # The extra user message closes the last turn.
    for index, event in enumerate([*events, TrajectoryEvent("", Message("user"))]):
        if event.message.role == "user":
            if has_reply:
                scoring_points.append(ScoringPoint(f"{name}/{turn}", index))
            turn += 1
            has_reply = False
        if event.request is not None:
            has_reply = True
    return scoring_points


@dataclass(frozen=True)
class Trajectory:
    id: str
    events: Sequence[TrajectoryEvent]
    scoring_points: Sequence[ScoringPoint]
    system: str = ""
    tools: Sequence[ToolSchema] = ()


@dataclass(frozen=True)
class ReplaySettings:
    """How a task's trajectories are counted, priced and stored."""

    # The model whose prices apply. None means the model that the log names, or else the cell's.
    priced_as: str | None = None
    # The shortest prompt that the provider caches, in tokens.
    cache_min: int = 1024
    # How long the provider keeps a cached prompt, in seconds.
    cache_expiry: float | None = 300
    # Whether the simulated cache also misses wherever the log shows that the provider's did.
    logged_breaks: bool = True
    # The tokens in each request that the log does not show. None infers them from its first usage.
    overhead: int | None = 0
    # If true, no text from the trajectories may be stored.
    is_private: bool = False

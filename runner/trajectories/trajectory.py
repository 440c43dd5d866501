"""A given conversation, and the places in it at which an item is scored."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.contract import Message, ToolSchema, Usage


@dataclass(frozen=True)
class LoggedRequest:
    """What a log says of the request that a reply answered."""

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
    # True where the agent's context starts anew: in a later conversation, or after a compaction.
    is_fresh: bool = False


@dataclass(frozen=True)
class Probe:
    query: str
    gold: Sequence[str]
    revoked: Sequence[str] = ()
    # The value that holds, and those that no longer do, where they are known.
    answer: str | None = None
    outdated: Sequence[str] = ()


@dataclass(frozen=True)
class ScoringPoint:
    """An item. It pays for the requests since the stop before it."""

    item: str
    # How many events come before it.
    after: int
    probe: Probe | None = None


def turn_scoring_points(name: str, events: Sequence[TrajectoryEvent]) -> list[ScoringPoint]:
    """One at the end of each turn that has a reply."""
    scoring_points, turn, has_reply = [], 0, False
    for place, said in enumerate([*events, TrajectoryEvent("", Message("user"))]):
        if said.message.role == "user":
            scoring_points += [ScoringPoint(f"{name}/{turn}", place)] * has_reply
            turn, has_reply = turn + 1, False
        has_reply |= said.request is not None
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
    """How a task's dialogues are counted and kept."""

    # Whose prices apply; None is the model that the log names, or else the cell's.
    priced_as: str | None = None
    # The shortest prompt that a provider caches, and the seconds for which it keeps one.
    cache_min: int = 1024
    cache_expiry: float | None = 300
    # Whether the cache is also lost wherever the log shows that the provider's was.
    logged_breaks: bool = True
    # Tokens of each request that the log does not show. None takes them from its first usage.
    overhead: int | None = 0
    # Whether no text of the dialogues may be stored.
    is_private: bool = False

"""One agent's run on one task, and the runs of one arm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from runner.trajectories.spending.rows import Tables

# Where a run's dollars come from: a log's usage for each request, our price for a total of tokens,
# a figure in a file that we cannot check, or a model that was only simulated.
CostBasis = Literal["billed", "estimated", "reported", "simulated"]


@dataclass(frozen=True, kw_only=True)
class AgentRun:
    task: str
    # From 0 to 1. None if nothing says how the run ended.
    success: float | None
    # None if it is unknown, which is not the same as free.
    usd: float | None
    basis: CostBasis = "reported"
    steps: float | None = None
    tokens: float | None = None
    # The error that ended the run.
    error: str | None = None
    # True if it ended without an answer to grade, such as with an empty patch.
    has_no_answer: bool = False
    # The rest is known only from trajectories.
    called_tool: bool | None = None
    usd_by_source: Mapping[str, float] | None = None
    audit: Tables = field(default_factory=dict)

    @property
    def has_crashed(self) -> bool:
        """An agent that timed out may still have solved its task."""
        return not self.success and (self.error is not None or self.success is None)

    @property
    def gave_up(self) -> bool:
        """A failure that cost nothing was not a real attempt."""
        return not self.success and (self.has_crashed or self.has_no_answer or not self.usd)


@dataclass(frozen=True)
class ArmRuns:
    name: str
    runs: Sequence[AgentRun]
    # What they were read from, such as `a Harbor job`.
    source: str
    # What was skipped or assumed in reading them.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class ArmGroup:
    """The arms of one question, such as those that ran one model."""

    baseline: ArmRuns
    candidates: Sequence[ArmRuns]
    # Such as `model=sonnet`. Empty if there is only one group.
    name: str = ""

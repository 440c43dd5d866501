"""What a task tells the conversation loop, and what it is told back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from runner.contract import Hit, Message
from runner.corpora.snapshot import Snapshot
from runner.evaluation.items import Dataset, Item
from runner.execution.agent.conversation import TurnResult
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool
from runner.execution.agent.toolset import CATALOG
from runner.execution.agent.workspace import Workspace
from runner.execution.cell import Cell
from runner.store.rows import Result

# Raises once the cell must stop.
StopCheck = Callable[[], None]


@dataclass(frozen=True)
class AgentOutcome:
    ending: TurnResult
    # All the context and tool results that the agent was given, and where they come from.
    delivered: str
    hits: Sequence[Hit]
    workspace: Workspace
    measures: Mapping[str, float]
    # The whole conversation, and the tools that it had.
    messages: Sequence[Message] = ()
    tools: Sequence[AgentTool] = ()


class AgentTask:
    """Every arm gets the same one."""

    limits: Limits
    # What the items do not show of the task, such as its tests.
    digest = ""
    # True where code that a model wrote is run.
    runs_code = False

    def system(self, k: int) -> str:
        raise NotImplementedError

    def question(self, item: Item) -> str:
        raise NotImplementedError

    def turns(self, item: Item) -> Sequence[Item]:
        """The item as each of the user's turns asks it."""
        return [item]

    def after_turn(self, item: Item, turn: int, workspace: Workspace, check: StopCheck) -> dict[str, float]:
        """Scores for a turn that has just ended."""
        return {}

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check: StopCheck) -> Result:
        raise NotImplementedError

    def verify(self, cell: Cell, check: StopCheck) -> None:
        """Before anything is paid for: raises `CellFailed` if the task cannot be scored here."""

    def misfit(self, offer: Any) -> str | None:
        """Why this option of the `tools` group cannot do the task, if it cannot."""
        return "tools=catalog needs task=tool_use" if CATALOG in getattr(offer, "offer", ()) else None

    def earlier(self, item: Item) -> Sequence[Message]:
        """What was said before the question."""
        return ()

    def shortlist(self, item: Item, workspace: Workspace, context: str | None) -> list[AgentTool] | None:
        """The tools that the retriever's context stands for, if it is not to be sent as text."""
        return None

    def workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return Workspace(snapshot)

    def tools(self, item: Item, workspace: Workspace, check: StopCheck) -> list[AgentTool]:
        return []

    def reference(self) -> Any:
        """The model that `arm=oracle` speaks with, if the task knows the right moves."""
        return None


@dataclass(frozen=True, kw_only=True)
class AgentDataset(Dataset):
    """Items for the agent loop: each is a conversation with a model."""

    agent_task: AgentTask

    @classmethod
    def from_dataset(cls, dataset: Dataset, agent_task: AgentTask) -> "AgentDataset":
        return cls(
            **{field.name: getattr(dataset, field.name) for field in fields(Dataset)}, agent_task=agent_task
        )

    @property
    def changes_corpus(self) -> bool:
        return super().changes_corpus or self.agent_task.runs_code

    def _digest_parts(self) -> list[Any]:
        return [*super()._digest_parts(), self.agent_task.digest]


def agent_task_of(dataset: Dataset) -> AgentTask | None:
    return dataset.agent_task if isinstance(dataset, AgentDataset) else None

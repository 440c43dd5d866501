"""The interface between a task and the agent loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from runner.contract import Hit, Message
from runner.corpora.snapshot import Snapshot
from runner.evaluation.items import Dataset, Item
from runner.evaluation.scoring.usability import NO_FRAMING, Framing
from runner.execution.agent.conversation import TurnResult
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool
from runner.execution.agent.toolset import CATALOG
from runner.execution.agent.workspace import Workspace
from runner.execution.cell import Cell
from runner.store.rows import Result

# Raises an exception if the cell has to stop.
StopCheck = Callable[[], None]


@dataclass(frozen=True)
class AgentOutcome:
    """What happened in one item's conversation, for the task to score."""

    # The result of the last turn, unless a turn went wrong.
    turn_result: TurnResult
    # All the context and tool results that the model was sent after the history policy, and their sources.
    delivered: str
    hits: Sequence[Hit]
    workspace: Workspace
    measures: Mapping[str, float]
    # The whole conversation, and the tools that the agent was offered.
    messages: Sequence[Message] = ()
    tools: Sequence[AgentTool] = ()
    framing: Framing = NO_FRAMING
    # Keeps a text beside an outside agent's log, under a file name.
    keep: Callable[[str, str], None] = lambda name, text: None


class AgentTask:
    """A task's prompts, tools and scoring. They are the same for every arm."""

    limits: Limits
    # A digest of the parts of the task that are not in its items, such as its tests.
    digest = ""
    # True if the task runs code that a model wrote.
    runs_code = False

    def system_prompt(self, k: int) -> str:
        """Returns the system prompt."""
        raise NotImplementedError

    def question(self, item: Item) -> str:
        """Returns the user's message for the item."""
        raise NotImplementedError

    def turns(self, item: Item) -> Sequence[Item]:
        """Returns a copy of the item for each of the user's turns, with that turn's query."""
        return [item]

    def score_turn(
        self, item: Item, turn_number: int, workspace: Workspace, check_stop: StopCheck
    ) -> dict[str, float]:
        """Scores the turn that has just ended. Turns are numbered from 1."""
        return {}

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check_stop: StopCheck) -> Result:
        raise NotImplementedError

    def verify(self, cell: Cell, check_stop: StopCheck) -> None:
        """Raises `CellFailed` if the task cannot be scored here. It runs before any paid request."""

    def incompatibility(self, toolset: Any) -> str | None:
        """Returns why this option of the `tools` group cannot do the task, or None if it can."""
        return "tools=catalog needs task=tool_use" if CATALOG in getattr(toolset, "offer", ()) else None

    def earlier_messages(self, item: Item) -> Sequence[Message]:
        """Returns the part of the conversation that comes before the question."""
        return ()

    def shortlist_tools(
        self, item: Item, workspace: Workspace, context: str | None
    ) -> list[AgentTool] | None:
        """Turns the retriever's context into tools to offer. Returns None to send the context as text."""
        return None

    def python_path(self, item: Item) -> Sequence[str]:
        """Returns the folders of the checkout that the item's tests import from."""
        return ()

    def create_workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return Workspace(snapshot)

    def tools(self, item: Item, workspace: Workspace, check_stop: StopCheck) -> list[AgentTool]:
        """Returns the task's own tools, which are offered along with the arm's."""
        return []

    def reference_model(self) -> Any:
        """Returns a model for `arm=oracle` that plays the reference solution, if the task has one."""
        return None


@dataclass(frozen=True, kw_only=True)
class AgentDataset(Dataset):
    """A dataset for the agent loop, where each item is a conversation with a model."""

    agent_task: AgentTask

    @classmethod
    def from_dataset(cls, dataset: Dataset, agent_task: AgentTask) -> "AgentDataset":
        base_fields = {field.name: getattr(dataset, field.name) for field in fields(Dataset)}
        return cls(**base_fields, agent_task=agent_task)

    @property
    def changes_corpus(self) -> bool:
        return super().changes_corpus or self.agent_task.runs_code

    def _digest_parts(self) -> list[Any]:
        return [*super()._digest_parts(), self.agent_task.digest]


def agent_task_of(dataset: Dataset) -> AgentTask | None:
    return dataset.agent_task if isinstance(dataset, AgentDataset) else None

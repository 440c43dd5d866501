"""A cell: one point of the grid in one trial, with all its inputs loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from runner.contract import Identity
from runner.corpora.snapshot import Snapshot
from runner.evaluation.episodes.timeline import EPISODE_SETTINGS, Timeline
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metric import Metric
from runner.execution.loop import Loop
from runner.execution.outside.mcp_server import McpServer
from runner.execution.point import Point
from runner.execution.settings import Settings
from runner.models.handle import ModelHandle
from runner.models.tokenizers.tokenizer import Tokenizer
from runner.store.manifest import Fingerprint
from runner.store.run_record import CellNames

# A simulated model has no price, so it is priced as this one.
_SIMULATION_PRICED_AS = "claude-sonnet-4-5"


@dataclass(frozen=True, eq=False, kw_only=True)
class Cell:
    point: Point
    # The point's number in the grid, which its trials share.
    number: int
    names: CellNames
    trial: int
    settings: Settings
    loop: Loop
    # The corpus as the arm first indexes it.
    snapshot: Snapshot
    dataset: Dataset
    tokenizer: Tokenizer
    fingerprint: Fingerprint
    # The definitions of the task's own metrics, and of those in the `metrics` setting.
    user_metrics: Sequence[Metric] = ()
    # The reason, if the task does not apply to this corpus or arm.
    not_applicable: str | None = None
    # What is missing, if the arm or the gold needs a program that is not installed.
    unavailable: str | None = None
    tool: Identity | None = None
    # Set if the task or the arm uses a model.
    model_handle: ModelHandle | None = None
    # A `Toolset`, or an outside agent.
    toolset: Any = None
    # Set if an outside agent starts the retriever itself.
    mcp_server: McpServer | None = None
    # Set if the arm has a memory.
    timeline: Timeline | None = None
    # The compressor's results by digest, which the cells of a sweep share if they have the same compressor.
    compressed: dict[bytes, Any] | None = None
    # The spec's prices, for a loop that uses them.
    prices: Mapping[str, Any] = field(default_factory=dict)

    @property
    def memory(self) -> dict[str, Any] | None:
        """The config of the memory's class, if one is used."""
        if not self.timeline:
            return None
        config = {
            name: value for name, value in self.config["memory"].items() if name not in EPISODE_SETTINGS
        }
        return config or None

    @property
    def history(self) -> dict[str, Any] | None:
        """The config of the history policy's class, or None if the full history is kept."""
        return self.config["history"] if self.loop.uses_model and self.point.has_class("history") else None

    @property
    def compress(self) -> dict[str, Any] | None:
        """The config of the compressor's class, or None if tool results are left as they are."""
        return self.config["compress"] if self.loop.uses_model and self.point.has_class("compress") else None

    @property
    def priced_as(self) -> str | None:
        """The model whose prices apply to a simulated prefix cache, unless a log names its own model."""
        replay_settings = self.dataset.replay_settings
        if not replay_settings or not self.model_handle:
            return None
        if replay_settings.priced_as:
            return replay_settings.priced_as
        return _SIMULATION_PRICED_AS if self.model_handle.is_simulated else self.model_handle.name

    @property
    def answers_probes(self) -> bool:
        """False for the simulated model, which handles code and tools but not questions about a chat."""
        return self.model_handle is not None and self.model_handle.provider != "simulated"

    @property
    def notes(self) -> list[str]:
        notes = list(self.dataset.notes)
        if self.timeline:
            notes.extend(self.timeline.notes)
        if self.point.has_class("history") and not self.history:
            option = self.point.choices["history"]
            notes.append(f"history={option} has no effect here, where nothing has a history")
        if self.point.has_class("compress") and not self.compress:
            option = self.point.choices["compress"]
            notes.append(f"compress={option} has no effect here, where no agent calls a tool")
        if self.fingerprint.agent and self.toolset.version:
            notes.append(f"the agent is {self.point.choices['tools']} {self.toolset.version}")
        return notes

    def snapshot_of(self, item: Item) -> Snapshot:
        return self.snapshot if item.snapshot is None else self.dataset.snapshots[item.snapshot]

    @property
    def config(self) -> dict[str, Any]:
        return self.point.config

    @cached_property
    def count_tokens_cached(self) -> Callable[[str], int]:
        """A cached token counter, for texts that many items share."""
        return cache(self.tokenizer.count)

    @cached_property
    def key(self) -> str:
        return self.fingerprint.key

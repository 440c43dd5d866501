"""One point of the grid in one trial, with all its inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from runner.contract import Identity
from runner.corpora.snapshot import Snapshot
from runner.evaluation.episodes.timeline import EPISODE_SETTINGS, Timeline
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metric import Metric
from runner.execution.loop import Loop
from runner.execution.point import Point
from runner.execution.settings import Settings
from runner.models.handle import ModelHandle
from runner.models.tokenizers.tokenizer import Tokenizer
from runner.store.manifest import Fingerprint
from runner.store.run_record import CellNames

# A simulation has no price of its own.
_STAND_IN = "claude-sonnet-4-5"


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
    # Why the task cannot be asked here, if it cannot.
    not_applicable: str | None = None
    # What is missing, if the arm or the gold needs a program that is not installed.
    unavailable: str | None = None
    tool: Identity | None = None
    # The model, where the task or the arm uses one.
    model_handle: ModelHandle | None = None
    # A `Toolset`, or an outside agent.
    toolset: Any = None
    # Set where the arm has a memory.
    timeline: Timeline | None = None

    @property
    def memory(self) -> dict[str, Any] | None:
        """The config of the memory's class, if one is used."""
        given = self.config["memory"].items() if self.timeline else ()
        return {name: value for name, value in given if name not in EPISODE_SETTINGS} or None

    @property
    def history(self) -> dict[str, Any] | None:
        """The config of the history policy's class, unless history is left whole."""
        return self.config["history"] if self.loop.uses_model and self.point.has_class("history") else None

    @property
    def priced_as(self) -> str | None:
        """Where a prefix cache is simulated: whose prices apply, unless a log names its own model."""
        if not (self.dataset.replay_settings and self.model_handle):
            return None
        return self.dataset.replay_settings.priced_as or (
            _STAND_IN if self.model_handle.is_simulated else self.model_handle.name
        )

    @property
    def answers_probes(self) -> bool:
        """The simulated model knows code and tools, and cannot answer a question about a conversation."""
        return self.model_handle is not None and self.model_handle.provider != "simulated"

    @property
    def notes(self) -> list[str]:
        is_idle = self.point.has_class("history") and not self.history
        idle = f"history={self.point.choices['history']} has no effect here, where nothing has a history"
        return [*self.dataset.notes, *(self.timeline.notes if self.timeline else ()), *[idle] * is_idle]

    def snapshot_of(self, item: Item) -> Snapshot:
        return self.snapshot if item.snapshot is None else self.dataset.snapshots[item.snapshot]

    @property
    def config(self) -> dict[str, Any]:
        return self.point.config

    @cached_property
    def count_once(self) -> Callable[[str], int]:
        """For texts that many items share."""
        return cache(self.tokenizer.count)

    @cached_property
    def key(self) -> str:
        return self.fingerprint.key

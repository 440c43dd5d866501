"""What a task is."""

from typing import Protocol

from runner.corpora.snapshot import Snapshot
from runner.evaluation.items import Dataset


class Task(Protocol):
    """What an option of the `task` group builds."""

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset: ...

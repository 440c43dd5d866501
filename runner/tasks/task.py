"""The base class of tasks."""

from collections.abc import Sequence
from typing import Any

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.items import Dataset
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.evaluation.scorecard import Scorecard
from runner.execution.loop import Loop
from runner.tasks import scorecards
from runner.tasks.loops.rank import RANK_LOOP


class Task:
    """An option of the `task` group. The defaults suit a task that ranks documents."""

    loop: Loop = RANK_LOOP
    # The metrics that it produces: instance-in ones by name, and its own as `Metric` objects.
    metrics: Sequence[str | Metric] = (*RANKING, *EVIDENCE, *REPLY, "abstained", "update_ms")
    scorecard: Scorecard = scorecards.RETRIEVAL

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        raise InputError(f"{type(self).__name__} has no questions(); add one that returns a Dataset")


class _PlainTask(Task):
    """Gives the defaults to a class that has `questions()` and does not extend `Task`."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        dataset: Dataset = self._wrapped.questions(snapshot, seed)
        return dataset


def as_task(instance: Any) -> Task:
    if isinstance(instance, Task):
        return instance
    if hasattr(instance, "scorecard") or hasattr(instance, "loop"):
        raise InputError(
            f"{type(instance).__name__} declares a loop or a scorecard; make it extend runner.api.Task"
        )
    return _PlainTask(instance)

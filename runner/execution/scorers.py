"""Adds the user's metrics to each result, and checks every score against its definition."""

import traceback
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from runner.contract import FAILURES, Corpus
from runner.errors import CellFailed
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import PRICED, with_built_ins
from runner.execution.cell import Cell
from runner.store.rows import Result
from runner.targets import instantiate


class Scorer(Protocol):
    """The class that a file in `conf/metric/` names. It runs in the launcher, so it may read the gold."""

    metric: Metric

    def score(self, result: Result, corpus: Corpus) -> float | None:
        """Returns None if the metric is undefined for this item."""


class ResultScorer:
    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._scorers: list[Scorer] = [
            instantiate(config) for config in cell.config.get("metrics", {}).values()
        ]
        self._definitions = with_built_ins(cell.user_metrics)

    def add_scores(self, result: Result) -> Result:
        scores = dict(result.scores)
        if result.status != "unsupported":
            for scorer in self._scorers:
                value = self._score(scorer, result)
                if value is not None:
                    scores[scorer.metric.name] = value
        return replace(result, scores=self._check_scores(scores, result))

    def _score(self, scorer: Scorer, result: Result) -> float | None:
        try:
            return scorer.score(result, self._cell.snapshot_of(result.item).corpus)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise CellFailed(
                f"metric {scorer.metric.name} raised {type(error).__name__}"
                f" on item {result.item.id!r} ({Path(frame.filename).name}, line {frame.lineno}): {error}"
            ) from error

    def _check_scores(self, scores: Mapping[str, float], result: Result) -> dict[str, float]:
        checked = dict(scores)
        for name, value in scores.items():
            metric = self._definitions.get(name)
            if metric is None and "." in name:
                # A dotted name, such as `history.events` or `check.3`, is a detail and not a metric.
                continue
            if metric is None or name in PRICED:
                raise CellFailed(
                    f"item {result.item.id!r} has a score {name!r} that its task does not define;"
                    " add a Metric with a name of its own to the task's metrics"
                )
            if not hasattr(value, "__float__") or not metric.allows(float(value)):
                expected = "from 0 to 1" if metric.unit == "share" else "of 0 or more"
                raise CellFailed(
                    f"{name} is {value!r:.60} on item {result.item.id!r}; give a finite number {expected}"
                )
            checked[name] = float(value)
        if result.status in FAILURES:
            # A failed item gets the worst score, however the user's code scores an empty answer.
            for metric in self._cell.user_metrics:
                if metric.name in checked and (metric.is_quality or metric.is_fault):
                    checked[metric.name] = 1.0 if metric.is_fault else 0.0
        return checked

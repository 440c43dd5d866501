"""Reads the gate's input: each point's scores for every item, averaged over the trials."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.analysis.bounds import Values
from runner.analysis.gate import ANSWERED, Scores, with_evidence_or_recall
from runner.analysis.scorecards import read_scorecards
from runner.evaluation.metric import Metric
from runner.evaluation.scorecard import Scorecard
from runner.io.duck import Connection, records
from runner.store.run_record import RunRecord

# Stored manifests hold this name, so it must never change.
_BLIND_TARGET = "runner.adapters.retrievers.blind.Blind"
_CELLS_QUERY = "SELECT *, config->>'$.retriever._target_' AS retriever_class FROM cells WHERE run = ?"
# The metrics that the gate and its caveats need, in addition to those that the rules name.
_ALWAYS_READ = (
    ANSWERED,
    "context_tokens",
    "argument_tokens",
    "evidence",
    "recall_at_10",
    "recall",
    "adopted",
    "leaked",
    "est_cached_usd",
)
# These can be missing in one trial and present in another, and so can any metric of a user's.
_NEEDED_IN_EVERY_TRIAL = ("billed_tokens", "cost_usd", "est_cached_usd", "tokens_to_evidence")


@dataclass(frozen=True)
class PointScores:
    """A point's cells, one for each trial, and its scores averaged over them."""

    # Rows of the `cells` view.
    cells: Sequence[Mapping[str, Any]]
    scorecard: Scorecard
    items: Sequence[str]
    clusters: Sequence[str]
    scores: Scores

    def quality(self, metric: Metric) -> Values:
        """Returns the metric's values, inverted if necessary so that higher is better."""
        values = with_evidence_or_recall(self.scores)[metric.name]
        return 1 - values if metric.is_fault else values

    def select_items(self, mask: NDArray[np.bool_]) -> "PointScores":
        return replace(
            self,
            items=list(compress(self.items, mask)),
            clusters=list(compress(self.clusters, mask)),
            scores={name: values[mask] for name, values in self.scores.items()},
        )

    @property
    def is_metered(self) -> bool:
        """Whether the cost is measured on model requests, which already include a tool's fixed tokens."""
        return self.scorecard.cost == "est_tokens"

    @property
    def tokens(self) -> Values:
        """The total token cost of each item."""
        return self.scores[self.scorecard.cost]

    @property
    def fixed_tokens(self) -> float:
        """The tokens of an external tool's schemas, instructions and opening calls, or 0 if metered."""
        if self.is_metered:
            return 0.0
        return float(np.mean([cell["fixed_tokens"] or 0 for cell in self.cells]))

    @property
    def fixed_tokens_per_item(self) -> float:
        scored_items = int((~np.isnan(self.scores["context_tokens"])).sum())
        return self.fixed_tokens / max(1, scored_items)

    @property
    def is_blind(self) -> bool:
        return bool(self.cells[0]["retriever_class"] == _BLIND_TARGET)


def read_points(connection: Connection, run: RunRecord) -> dict[int, PointScores]:
    cells = defaultdict(list)
    for cell in records(connection, _CELLS_QUERY, [run.run]):
        cells[cell["point"]].append(cell)
    scorecards = read_scorecards(connection, run)
    points = {number: PointScores(cells[number], scorecards[number], [], [], {}) for number in cells}

    strict = [*_NEEDED_IN_EVERY_TRIAL, *(metric.name for metric in run.metrics)]
    metrics = set(_ALWAYS_READ)
    for scorecard in scorecards.values():
        metrics.update([scorecard.cost, run.rules.primary, *run.rules.gates_for(scorecard)])
    for row in records(connection, "FROM point_scores(?, ?, ?)", [run.run, sorted(metrics), strict]):
        point = points[row["point"]]
        scores = {**point.scores, row["metric"]: np.array(row["scores"], dtype=float)}
        points[row["point"]] = replace(point, items=row["items"], clusters=row["clusters"], scores=scores)
    for setup in records(connection, "FROM setup_costs(?)", [run.run]):
        number = setup.pop("point")
        points[number] = _with_setup_cost(points[number], setup)
    return {number: _with_tool_cost(point) for number, point in points.items()}


def _with_setup_cost(point: PointScores, setup: Mapping[str, float | None]) -> PointScores:
    """Charges each item an equal share of the model requests made while indexing."""
    scores = dict(point.scores)
    for name in setup.keys() & scores.keys():
        scores[name] = scores[name] + np.float64(setup[name]) / len(point.items)
    return replace(point, scores=scores)


def _with_tool_cost(point: PointScores) -> PointScores:
    """Charges each item for its tool call arguments, and for its share of the tool's fixed tokens."""
    if not point.scores:
        return point
    tool_tokens = np.nan_to_num(point.scores["argument_tokens"])
    scores = dict(point.scores)
    # A task's own cost metric does not include these tokens, so they are added to it too.
    for name in {"context_tokens", point.scorecard.cost} - {"est_tokens"}:
        scores[name] = scores[name] + tool_tokens + point.fixed_tokens_per_item
    return replace(point, scores=scores)

"""Reads the gate's input: each point's scores for every item, averaged over the trials."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.analysis.bounds import Values
from runner.analysis.gate_metrics import ANSWERED, UNCACHED_USD, Scores, with_gate_metrics
from runner.analysis.scorecards import read_scorecards
from runner.evaluation.metric import Metric
from runner.evaluation.scorecard import Scorecard
from runner.io.duck import Connection, query, records
from runner.store.run_record import RunRecord

# Stored manifests hold these names, so they must never change.
_BLIND_TARGET = "runner.adapters.retrievers.blind.Blind"
_CONTROL_COMPRESSORS = {
    "runner.adapters.compress.controls.Blank": "blank",
    "runner.adapters.compress.controls.Placebo": "placebo",
}
_PLACEBO_RATE = 0.5
_CELLS_QUERY = """
SELECT
    *, config->>'$.retriever._target_' AS retriever_class, config->>'$.task' AS task_config,
    config->>'$.compress._target_' AS compressor_class,
    try_cast(config->>'$.compress.rate' AS DOUBLE) AS placebo_rate
FROM cells WHERE run = ?
"""
_REPLAYED_POINTS_QUERY = """
SELECT DISTINCT point FROM pins JOIN request_rows AS r USING (cell) WHERE run = ? AND r.status = 'replayed'
"""
# With more of an arm's requests than this lacking usage, its bill is unknown.
_MAX_SHARE_WITHOUT_USAGE = 0.05
# In order of preference: billed, under a simulated cache, and with no cache.
_MONEY_METRICS = ("cost_usd", "est_cached_usd", UNCACHED_USD)
# The metrics that the gate and its caveats need, in addition to those that the rules name.
_ALWAYS_READ = (
    *(ANSWERED, "coverage", "abstained", "context_tokens", "argument_tokens", "adopted", "leaked"),
    *("evidence", "definition_recall", "recall_at_10", "recall"),
)
# These can be missing in one trial and present in another, and so can any metric of a user's.
_NEEDED_IN_EVERY_TRIAL = ("billed_tokens", "tokens_to_evidence", *_MONEY_METRICS)


@dataclass(frozen=True)
class PointScores:
    """A point's cells, one for each trial, and its scores averaged over them."""

    # Rows of the `cells` view.
    cells: Sequence[Mapping[str, Any]]
    scorecard: Scorecard
    items: Sequence[str]
    clusters: Sequence[str]
    scores: Scores
    # The metric that prices all of its requests, if one does.
    money_metric: str | None = None
    # Each item's share of a tool's fixed tokens, which its scores include.
    fixed_tokens_per_item: float = 0.0
    # The requests without usage that its `cost_usd` counts as average ones.
    requests_without_usage: int = 0

    def quality(self, metric: Metric) -> Values:
        """Returns the metric's values, inverted if necessary so that higher is better."""
        values = with_gate_metrics(self.scores)[metric.name]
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
        return self.scorecard.is_metered

    @property
    def tokens(self) -> Values:
        """The total token cost of each item."""
        return self.scores[self.scorecard.cost]

    @property
    def fixed_tokens(self) -> float:
        """The tokens of a tool's schemas, instructions and opening calls, unless its cost has them."""
        if self.scorecard.counts_fixed_tokens:
            return 0.0
        return float(np.mean([cell["fixed_tokens"] or 0 for cell in self.cells]))

    @property
    def question(self) -> tuple[str, str]:
        """Identifies its corpus and its task."""
        return self.cells[0]["corpus_digest"], self.cells[0]["task_config"]

    @property
    def control(self) -> str | None:
        """Names the arm if it is one that the gate must fail."""
        cell = self.cells[0]
        if cell["retriever_class"] == _BLIND_TARGET:
            return "blind"
        # Where no agent calls a tool, or a placebo drops few lines, the compressor does no harm.
        does_harm = self.is_metered and (
            cell["placebo_rate"] is None or cell["placebo_rate"] >= _PLACEBO_RATE
        )
        return _CONTROL_COMPRESSORS.get(cell["compressor_class"]) if does_harm else None


def read_points(connection: Connection, run: RunRecord) -> dict[int, PointScores]:
    cells = defaultdict(list)
    for cell in records(connection, _CELLS_QUERY, [run.run]):
        cells[cell["point"]].append(cell)
    scorecards = read_scorecards(connection, run)
    points = {number: PointScores(cells[number], scorecards[number], [], [], {}) for number in cells}

    strict = [*_NEEDED_IN_EVERY_TRIAL, *(metric.name for metric in run.metrics)]
    metrics = set(_ALWAYS_READ)
    is_metered = any(scorecard.is_metered for scorecard in scorecards.values())
    if is_metered:
        metrics.update(_MONEY_METRICS)
    if run.is_compare:
        metrics.update(["gave_up", "runs", "without_cost"])
    for scorecard in scorecards.values():
        metrics.update([scorecard.cost, run.rules.primary, *(run.rules.gates or ())])
        metrics.update([*scorecard.gates, *scorecard.spare_gates, *filter(None, [scorecard.money])])
    for row in records(connection, "FROM point_scores(?, ?, ?)", [run.run, sorted(metrics), strict]):
        point = points[row["point"]]
        scores = {**point.scores, row["metric"]: np.array(row["scores"], dtype=float)}
        points[row["point"]] = replace(point, items=row["items"], clusters=row["clusters"], scores=scores)
    if (
        any(cell["simulated"] is False for number in cells for cell in cells[number])
        and run.rules_version > 1
    ):
        points |= _with_completed_bills(connection, run, points)
    for setup in records(connection, "FROM setup_costs(?)", [run.run]):
        number = setup.pop("point")
        points[number] = _with_setup_cost(points[number], setup)
    if is_metered:
        replayed = {number for (number,) in query(connection, _REPLAYED_POINTS_QUERY, [run.run])[1]}
        for number, point in points.items():
            money_metric = _money_metric(point, run.rules.primary, number in replayed)
            points[number] = replace(point, money_metric=money_metric)
    for number, point in points.items():
        money = point.scorecard.money
        if money and point.scores and (run.is_compare or point.scores[money].sum() > 0):
            points[number] = replace(point, money_metric=money)
    return {number: _with_tool_cost(point, run) for number, point in points.items()}


def _with_completed_bills(
    connection: Connection, run: RunRecord, points: Mapping[int, PointScores]
) -> dict[int, PointScores]:
    """One broken stream in a long run must not turn its verdict from dollars to estimated tokens."""
    bills: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for row in records(connection, "FROM completed_bills(?, ?)", [run.run, _MAX_SHARE_WITHOUT_USAGE]):
        bills[row["point"]][row["item"]] = row
    completed = {}
    for number, rows in bills.items():
        point = points[number]
        if "cost_usd" in point.scores:
            usd = np.array([rows[item]["usd"] if item in rows else None for item in point.items], dtype=float)
            count = sum(row["unknown"] for row in rows.values())
            scores = {**point.scores, "cost_usd": usd}
            completed[number] = replace(point, scores=scores, requests_without_usage=count)
    return completed


def _money_metric(point: PointScores, primary: str, has_replayed_requests: bool) -> str | None:
    if not point.is_metered or not point.scores:
        return None
    for name in sorted(_MONEY_METRICS, key=lambda name: name != primary):
        # A provider bills nothing for a replayed request, so its bill leaves out most of the conversation.
        is_partial = name == "cost_usd" and has_replayed_requests and name != primary
        # The sum is NaN if any request has no price.
        if not is_partial and point.scores[name].sum() > 0:
            return name
    return None


def _with_setup_cost(point: PointScores, setup: Mapping[str, float | None]) -> PointScores:
    """Charges each item an equal share of the model requests made while indexing."""
    scores = dict(point.scores)
    for name in setup.keys() & scores.keys():
        scores[name] = scores[name] + np.float64(setup[name]) / len(point.items)
    return replace(point, scores=scores)


def _with_tool_cost(point: PointScores, run: RunRecord) -> PointScores:
    """Charges each item for its tool call arguments, and for its share of the tool's fixed tokens."""
    if not point.scores or point.scorecard.money:
        return point
    if run.rules_version == 1:
        # The first rules charge the fixed tokens once for the whole run.
        fixed_tokens = point.fixed_tokens / max(1, int((~np.isnan(point.scores["context_tokens"])).sum()))
    else:
        fixed_tokens = point.fixed_tokens * run.workload.fixed_token_weight
    tool_tokens = np.nan_to_num(point.scores["argument_tokens"])
    scores = dict(point.scores)
    # A task's own cost metric does not include these tokens, so they are added to it too.
    for name in {"context_tokens", point.scorecard.cost} - {"est_tokens"}:
        scores[name] = scores[name] + tool_tokens + fixed_tokens
    return replace(point, scores=scores, fixed_tokens_per_item=fixed_tokens)

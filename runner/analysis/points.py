"""A run's points as the gate sees them: one score an item, averaged over the trials."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.analysis.bounds import Values
from runner.analysis.gate import ANSWERED, Scores, with_fallback
from runner.evaluation.rules import FAULTS, Rules
from runner.io.duck import Connection, records

_BLIND = "runner.adapters.retrievers.blind.Blind"
_ALWAYS_READ = (
    "context_tokens",
    "argument_tokens",
    "evidence",
    "recall_at_10",
    "recall",
    "stale",
    ANSWERED,
    "success",
    "attribution",
    "adopted",
    "est_tokens",
    "first_request_tokens",
    "tool_accuracy",
    "leaked",
    "survival",
    "revoked",
    "answer_accuracy",
    "est_cached_usd",
)


@dataclass(frozen=True)
class PointScores:
    """A point's cells, one a trial, and its scores averaged over them."""

    cells: Sequence[Mapping[str, Any]]
    items: Sequence[str]
    clusters: Sequence[str]
    scores: Scores

    def quality(self, metric: str) -> Values:
        """Higher is better, whichever way the metric runs."""
        values = with_fallback(self.scores)[metric]
        return 1 - values if metric in FAULTS else values

    def only(self, kept: NDArray[np.bool_]) -> "PointScores":
        items, clusters = (list(compress(names, kept)) for names in (self.items, self.clusters))
        return PointScores(
            self.cells, items, clusters, {name: found[kept] for name, found in self.scores.items()}
        )

    @property
    def is_conversation(self) -> bool:
        return any(
            name in self.scores and not np.isnan(self.scores[name]).all()
            for name in ("success", "first_request_tokens")
        )

    @property
    def tokens(self) -> Values:
        """All that each item cost."""
        return self.scores["est_tokens" if self.is_conversation else "context_tokens"]

    @property
    def fixed_tokens(self) -> float:
        """An outside tool's schemas, instructions and opening calls, unless a ledger has them."""
        return (
            0.0
            if self.is_conversation
            else float(np.mean([cell["fixed_tokens"] or 0 for cell in self.cells]))
        )

    @property
    def fixed_share(self) -> float:
        return self.fixed_tokens / max(1, int((~np.isnan(self.scores["context_tokens"])).sum()))

    @property
    def is_blind(self) -> bool:
        return bool(self.cells[0]["retriever_class"] == _BLIND)


def read_points(connection: Connection, run: str, rules: Rules) -> dict[int, PointScores]:
    cells = defaultdict(list)
    for cell in records(
        connection,
        "SELECT *, config->>'$.retriever._target_' AS retriever_class FROM cells WHERE run = ?",
        [run],
    ):
        cells[cell["point"]].append(cell)
    metrics = [*{rules.primary, *(rules.gates or ()), *_ALWAYS_READ}]
    points = {point: PointScores(found, [], [], {}) for point, found in cells.items()}
    for row in records(connection, "FROM point_scores(?, ?)", [run, metrics]):
        known = points[row["point"]]
        scores = {**known.scores, row["metric"]: np.array(row["scores"], dtype=float)}
        points[row["point"]] = PointScores(known.cells, row["items"], row["clusters"], scores)
    for setup in records(connection, "FROM setup_costs(?)", [run]):
        known = points[setup.pop("point")]
        shares = {
            m: known.scores[m] + np.float64(setup[m]) / len(known.items)
            for m in setup.keys() & known.scores.keys()
        }
        points[known.cells[0]["point"]] = replace(known, scores={**known.scores, **shares})
    return {number: _with_whole_cost(point) for number, point in points.items()}


def _with_whole_cost(point: PointScores) -> PointScores:
    """Each item also pays for its calls, and for its share of what the tool costs once."""
    if not point.scores:
        return point
    tokens = point.scores["context_tokens"] + np.nan_to_num(point.scores["argument_tokens"])
    return replace(point, scores={**point.scores, "context_tokens": tokens + point.fixed_share})

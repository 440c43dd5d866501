"""What a candidate must show to win."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

VERDICTS = ("win", "no_gain", "quality_loss", "inconclusive", "not_comparable")

# Between 0 and 1, and higher is better. Their thresholds are absolute.
QUALITIES = (
    *(f"acc_at_{k}" for k in (1, 5, 10)),
    *(f"{name}_at_{k}" for name in ("recall", "precision") for k in (5, 10)),
    "mrr",
    "ndcg_at_10",
    "coverage",
    "evidence",
    *(f"evidence_at_{budget}" for budget in (500, 1000, 2000, 4000, 8000)),
    "recall",
    "precision",
    "f1",
    "abstained",
    "success",
    "attribution",
    "tool_accuracy",
    "answer_accuracy",
    "survival",
)
# The same, but lower is better.
FAULTS = ("stale", "timed_out", "malformed", "hallucinated", "decoy_ranked", "decoy_injected", "revoked")
# Lower is better. Their thresholds are shares of the baseline's total.
COSTS = (
    "context_tokens",
    "latency_ms",
    "render_ms",
    "update_ms",
    "queryable_ms",
    "first_request_tokens",
    "est_tokens",
    "billed_tokens",
    "cost_usd",
    "last_turn_tokens",
    "est_cached_usd",
)

DEFAULT_IMPROVEMENT = 0.10
DEFAULT_MARGIN = 0.05


@dataclass(frozen=True)
class Rules:
    primary: str = "context_tokens"
    improve_by: float = DEFAULT_IMPROVEMENT
    # Each metric with its margin. None is the default gate, which depends on what the task scores.
    gates: Mapping[str, float] | None = None
    alpha: float = 0.05

    def for_conversations(self) -> "Rules":
        """An agent pays for its context again in every request, so there the whole bill stands in for it."""
        return replace(self, primary="est_tokens") if self.primary == "context_tokens" else self

    @classmethod
    def from_record(cls, run: Mapping[str, Any]) -> "Rules":
        return cls(**run["rules"])

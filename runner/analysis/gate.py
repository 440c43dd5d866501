"""The gate: a cheaper result is a win only if it is shown to be no worse."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from runner.analysis.bounds import Values
from runner.analysis.checks import Check
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN
from runner.evaluation.rules import DEFAULT_MARGIN, Rules
from runner.evaluation.scorecard import EVIDENCE_OR_RECALL, Scorecard

ANSWERED = "answered"
# Metrics that the gate itself computes. A verdict's reason refers to them by their headings.
GATE_METRICS = {
    ANSWERED: Metric(
        ANSWERED,
        "higher",
        "share",
        "The item did not fail, and its hits came with some text.",
        "the share of items answered",
    ),
    EVIDENCE_OR_RECALL: Metric(
        EVIDENCE_OR_RECALL,
        "higher",
        "share",
        "Evidence, or recall_at_10 for an item whose gold has no lines.",
        "evidence (recall_at_10 where gold has no lines)",
    ),
}
MAX_ITEMS_NEEDED = 10_000_000

# Each metric's value for every item, with NaN where it is undefined.
Scores = Mapping[str, Values]


class NotComparable(Exception):
    """The two arms cannot be compared. The message becomes the verdict's reason, so it must not change."""


@dataclass(frozen=True)
class Decision:
    verdict: str
    checks: Sequence[Check]
    alpha: float
    # For `inconclusive`: the total number of items that would settle it, if new items scored like these.
    items_needed: int | None = None


def decide(
    baseline: Scores,
    candidate: Scores,
    clusters: Sequence[str],
    rules: Rules,
    scorecard: Scorecard,
    alpha: float,
    metrics: Mapping[str, Metric] = BUILT_IN,
) -> Decision:
    definitions = {**metrics, **GATE_METRICS}
    pair = _PairedScores(
        with_evidence_or_recall(baseline),
        with_evidence_or_recall(candidate),
        np.asarray(clusters),
        definitions,
    )
    primary = pair.check(rules.primary_for(scorecard), "primary", rules.improve_by)
    margins = rules.gates_for(scorecard)
    if rules.gates is None:
        margins = _applicable_defaults(margins, pair)
    gates = [pair.check(name, "gate", -margin) for name, margin in margins.items()]
    no_gate_can_fail = primary.is_cost and not any(map(_can_fail, gates))

    checks = [primary, *gates]
    # Failing on items that the baseline also misses loses no quality, but must not count as a saving.
    if (candidate[ANSWERED] < baseline[ANSWERED]).any():
        checks.append(pair.check(ANSWERED, "gate", -DEFAULT_MARGIN))
    verdict = _verdict(checks, alpha, 1)
    if no_gate_can_fail and verdict in ("win", "inconclusive"):
        worst_score = "the worst" if any(gate.metric.is_fault for gate in gates) else "0"
        raise NotComparable(
            f"the baseline's own {' and '.join(margins)} is within the margin of {worst_score},"
            " so no arm could fail the gate"
        )
    needed = _items_needed(checks, alpha, len(clusters)) if verdict == "inconclusive" else None
    return Decision(verdict, checks, alpha, needed)


def with_evidence_or_recall(scores: Scores) -> Scores:
    """Adds the metric that is `evidence` where it is defined, and `recall_at_10` elsewhere."""
    values = np.where(np.isnan(scores["evidence"]), scores["recall_at_10"], scores["evidence"])
    return {**scores, EVIDENCE_OR_RECALL: values}


@dataclass(frozen=True)
class _PairedScores:
    baseline: Scores
    candidate: Scores
    clusters: np.ndarray
    metrics: Mapping[str, Metric]

    def check(self, name: str, role: Literal["primary", "gate"], threshold: float) -> Check:
        metric = self.metrics[name]
        before = self.baseline[name]
        after = self.candidate[name]
        defined = ~np.isnan(before)
        # Comparing only the items that both scored would let an arm skip the hard ones.
        unpaired_count = int((defined == np.isnan(after)).sum())
        if unpaired_count:
            raise NotComparable(f"{name} is defined for only one of the two arms on {unpaired_count:,} items")
        if not defined.any():
            raise NotComparable(f"{name} is undefined for every item of this task")
        if metric.is_cost:
            if not before[defined].any():
                raise NotComparable(f"the baseline's {name} is 0, so there is nothing to save")
            # An unanswered item is charged at least what it cost the baseline.
            failed = 1 - self.candidate[ANSWERED]
            after = after + failed * np.maximum(0, before - after)
        clusters = np.unique(self.clusters[defined], return_inverse=True)[1]
        return Check(metric, role, threshold, before[defined], after[defined], clusters)

    def baseline_has(self, name: str) -> bool:
        return name in self.baseline and not np.isnan(self.baseline[name]).all()


def _applicable_defaults(margins: Mapping[str, float], pair: _PairedScores) -> dict[str, float]:
    """Keeps the scorecard's default gates whose metrics the baseline has scores for."""
    applicable: dict[str, float] = {}
    for name, margin in margins.items():
        if name == EVIDENCE_OR_RECALL:
            applicable |= dict.fromkeys(_evidence_gates(pair, margin), margin)
        elif pair.baseline_has(name):
            applicable[name] = margin
    # If none applies, keep the first, so that its check explains why nothing can be judged.
    return applicable or dict(list(margins.items())[:1])


def _evidence_gates(pair: _PairedScores, margin: float) -> list[str]:
    has_lines = ~np.isnan(pair.baseline["evidence"])
    if not has_lines.any():
        # A set of symbols is no ranking.
        return [] if pair.baseline_has("recall") else ["recall_at_10"]
    evidence = pair.check("evidence", "gate", -margin)
    has_only_documents = ~has_lines & ~np.isnan(pair.baseline["recall_at_10"])
    if not has_only_documents.any():
        return ["evidence"]
    # A few items with gold lines are too few to pass a gate alone, but a loss on them must not be diluted.
    if evidence.gain < -margin:
        return ["evidence", EVIDENCE_OR_RECALL]
    return [EVIDENCE_OR_RECALL]


def _can_fail(gate: Check) -> bool:
    if gate.is_cost:
        return False
    mean = float(gate.baseline.mean())
    room_to_worsen = 1 - mean if gate.metric.is_fault else mean
    return room_to_worsen > -gate.threshold


def _verdict(checks: Sequence[Check], alpha: float, scale: float) -> str:
    primary, *gates = (check.outcome(alpha, scale) for check in checks)
    if "missed" in gates:
        return "quality_loss"
    if primary == "met" and "open" not in gates:
        return "win"
    return "no_gain" if primary == "missed" else "inconclusive"


def _items_needed(checks: Sequence[Check], alpha: float, items: int) -> int | None:
    """Bisects, on a log scale, for the fewest items that would give a conclusive verdict."""
    too_few = items
    enough = MAX_ITEMS_NEEDED
    if _verdict(checks, alpha, enough / items) == "inconclusive":
        return None
    while enough - too_few > 1:
        middle = max(too_few + 1, math.isqrt(too_few * enough))
        if _verdict(checks, alpha, middle / items) == "inconclusive":
            too_few = middle
        else:
            enough = middle
    return enough

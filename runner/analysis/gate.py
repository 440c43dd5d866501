"""The gate: a cheaper result is a win only if it is shown to be no worse."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from runner.analysis.bounds import Values
from runner.analysis.checks import Check
from runner.evaluation.rules import COSTS, DEFAULT_MARGIN, Rules

# Metrics that the gate makes up for itself.
ANSWERED = "answered"
EVIDENCE_OR_RECALL = "evidence_or_recall"

MAX_ITEMS_NEEDED = 10_000_000

# For each metric, a value per item, with NaN where it is undefined. ANSWERED is 0 for an item that
# failed, or whose hits came with no text at all.
Scores = Mapping[str, Values]


class NotComparable(Exception):
    """Its message ends the sentence of reason."""


@dataclass(frozen=True)
class Decision:
    verdict: str
    checks: Sequence[Check]
    alpha: float
    # For `inconclusive`: how many items in all would settle it, if the rest went as these did.
    items_needed: int | None = None


def decide(
    baseline: Scores, candidate: Scores, clusters: Sequence[str], rules: Rules, alpha: float
) -> Decision:
    pair = _Pair(with_fallback(baseline), with_fallback(candidate), np.asarray(clusters))
    checks = [pair.check(rules.primary, "primary", rules.improve_by)]
    gates = _default_gates(pair) if rules.gates is None else rules.gates
    checks += [pair.check(metric, "gate", -margin) for metric, margin in gates.items()]
    toothless = checks[0].is_cost and not any(map(_can_fail, checks[1:]))
    gated = " and ".join(gates)
    # Failing where the baseline also misses loses no quality, but it is no way to save tokens.
    if (candidate[ANSWERED] < baseline[ANSWERED]).any():
        checks.append(pair.check(ANSWERED, "gate", -DEFAULT_MARGIN))
    verdict = _verdict(checks, alpha, 1)
    if toothless and verdict in ("win", "inconclusive"):
        worst = "the worst" if any(gate.sign < 0 and not gate.is_cost for gate in checks[1:]) else "0"
        raise NotComparable(
            f"the baseline's own {gated} is within the margin of {worst}, so no arm could fail the gate"
        )
    needed = _items_needed(checks, alpha, len(clusters)) if verdict == "inconclusive" else None
    return Decision(verdict, checks, alpha, needed)


def with_fallback(scores: Scores) -> Scores:
    either = np.where(np.isnan(scores["evidence"]), scores["recall_at_10"], scores["evidence"])
    return {**scores, EVIDENCE_OR_RECALL: either}


@dataclass(frozen=True)
class _Pair:
    baseline: Scores
    candidate: Scores
    clusters: np.ndarray

    def check(self, metric: str, role: Literal["primary", "gate"], threshold: float) -> Check:
        before, after = self.baseline[metric], self.candidate[metric]
        defined = ~np.isnan(before)
        # Comparing only the items that both scored would let an arm skip the hard ones.
        if lopsided := int((defined == np.isnan(after)).sum()):
            raise NotComparable(f"{metric} is defined for only one of the two arms on {lopsided:,} items")
        if not defined.any():
            raise NotComparable(f"{metric} is undefined for every item of this task")
        if metric in COSTS:
            if not before[defined].any():
                raise NotComparable(f"the baseline's {metric} is 0, so there is nothing to save")
            failed = 1 - self.candidate[ANSWERED]
            after = after + failed * np.maximum(0, before - after)
        clusters = np.unique(self.clusters[defined], return_inverse=True)[1]
        return Check(metric, role, threshold, before[defined], after[defined], clusters)


def _default_gates(pair: _Pair) -> dict[str, float]:
    def is_scored(metric: str) -> bool:
        return metric in pair.baseline and not np.isnan(pair.baseline[metric]).all()

    if is_scored("success"):
        return dict.fromkeys(
            filter(is_scored, ("success", "attribution", "recall", "tool_accuracy")), DEFAULT_MARGIN
        )
    if is_scored("recall"):
        return {"recall": DEFAULT_MARGIN}
    others = dict.fromkeys(
        filter(is_scored, ("stale", "revoked", "answer_accuracy", "survival")), DEFAULT_MARGIN
    )
    return others if is_scored("survival") and not is_scored("evidence") else _delivery_gates(pair) | others


def _delivery_gates(pair: _Pair) -> dict[str, float]:
    has_lines = ~np.isnan(pair.baseline["evidence"])
    if not has_lines.any():
        return {"recall_at_10": DEFAULT_MARGIN}
    evidence = pair.check("evidence", "gate", -DEFAULT_MARGIN)
    if not (~has_lines & ~np.isnan(pair.baseline["recall_at_10"])).any():
        return {"evidence": DEFAULT_MARGIN}
    # A few items with gold lines are too few to pass a gate alone, but a loss on them must not be diluted.
    is_lost = evidence.gain < -DEFAULT_MARGIN
    return dict.fromkeys(["evidence"] * is_lost + [EVIDENCE_OR_RECALL], DEFAULT_MARGIN)


def _can_fail(gate: Check) -> bool:
    mean = float(gate.baseline.mean())
    return not gate.is_cost and (mean if gate.sign > 0 else 1 - mean) > -gate.threshold


def _verdict(checks: Sequence[Check], alpha: float, scale: float) -> str:
    primary, *gates = (check.outcome(alpha, scale) for check in checks)
    if "missed" in gates:
        return "quality_loss"
    if primary == "met" and "open" not in gates:
        return "win"
    return "no_gain" if primary == "missed" else "inconclusive"


def _items_needed(checks: Sequence[Check], alpha: float, items: int) -> int | None:
    few, enough = items, MAX_ITEMS_NEEDED
    if _verdict(checks, alpha, enough / items) == "inconclusive":
        return None
    while enough - few > 1:
        middle = max(few + 1, math.isqrt(few * enough))
        few, enough = (
            (middle, enough) if _verdict(checks, alpha, middle / items) == "inconclusive" else (few, middle)
        )
    return enough

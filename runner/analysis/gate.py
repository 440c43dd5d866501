"""The gate: a cheaper result is a win only if it is shown to be no worse."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from runner.analysis.checks import Check, verdict_of
from runner.analysis.fallback import Fallback, find_agent_fallback, find_fallback, version_1_fallback
from runner.analysis.gate_metrics import ALL_DEFINITIONS, ANSWERED, GATE_METRICS, Scores, with_gate_metrics
from runner.analysis.margins import choose_margins
from runner.analysis.power import MAX_ITEMS, items_to_settle
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN
from runner.evaluation.rules import DEFAULT_MARGIN, DEFAULT_PRIMARY, RULES_VERSION, Rules
from runner.evaluation.scorecard import Scorecard


class NotComparable(Exception):
    """The two arms cannot be compared. The message becomes the verdict's reason, so it must not change."""


@dataclass(frozen=True)
class Decision:
    verdict: str
    # The primary metric first, then the gates.
    checks: Sequence[Check]
    alpha: float
    # For `inconclusive`: the total number of items that would settle it, if new items scored like these.
    items_needed: int | None = None
    money: Check | None = None


@dataclass(frozen=True)
class Gate:
    """All the checks of one candidate against its baseline, ready to be decided at any alpha."""

    primary: Check
    gates: Sequence[Check]
    # Set if the requests can be priced and the primary metric is not money.
    money: Check | None
    fallback: Fallback
    items: int
    # Set if any arm would pass these gates, so that a saving proves nothing.
    why_it_cannot_fail: str | None
    # Set if a win must also hold on other scores, which are less kind to the candidate.
    stricter: "Gate | None" = None

    def verdict(self, alpha: float, scale: float = 1) -> str:
        verdict = self._own_verdict(alpha, scale)
        if verdict == "win" and self.stricter and self.stricter.verdict(alpha, scale) != "win":
            return "inconclusive"
        return verdict

    def _own_verdict(self, alpha: float, scale: float) -> str:
        verdict = verdict_of(check.outcome(alpha, scale) for check in (self.primary, *self.gates))
        if self.money is None or verdict not in ("win", "inconclusive"):
            return verdict
        money = self.money.outcome(alpha, scale)
        if money == "missed":
            return "no_gain"
        return "inconclusive" if money == "open" and self._must_save_money else verdict

    @property
    def _must_save_money(self) -> bool:
        """A saving in tokens must be shown to save money too. Other gains need only avoid a shown loss."""
        return self.primary.metric.unit == "tokens"

    def decide(self, alpha: float, next_alpha: float | None = None) -> Decision:
        """`next_alpha` is what a further look would be judged at. Version 1 of the rules has no looks."""
        verdict = self.verdict(alpha)
        # A miss saves nothing, so against a baseline that always misses, `no_gain` would mislead.
        stands_anyway = ("quality_loss", "no_gain") if self.primary.rules_version == 1 else ("quality_loss",)
        if self.why_it_cannot_fail and verdict not in stands_anyway:
            raise NotComparable(self.why_it_cannot_fail)
        checks = [self.primary, *self.gates]
        needed = None
        if verdict == "inconclusive" and next_alpha is None:
            needed = self._fewest_conclusive_items(alpha)
        elif verdict == "inconclusive" and next_alpha:
            money = [self.money] if self.money and self._must_save_money else []
            needed = items_to_settle([*checks, *money], next_alpha, self.items)
        return Decision(verdict, checks, alpha, needed, self.money)

    def _fewest_conclusive_items(self, alpha: float) -> int | None:
        """Bisects, on a log scale, for the fewest items that would give a conclusive verdict."""
        too_few = self.items
        enough = MAX_ITEMS
        if self.verdict(alpha, enough / self.items) == "inconclusive":
            return None
        while enough - too_few > 1:
            middle = max(too_few + 1, math.isqrt(too_few * enough))
            if self.verdict(alpha, middle / self.items) == "inconclusive":
                too_few = middle
            else:
                enough = middle
        return enough


def build_gate(
    baseline: Scores,
    candidate: Scores,
    clusters: Sequence[str],
    rules: Rules,
    scorecard: Scorecard,
    metrics: Mapping[str, Metric] = BUILT_IN,
    money_metric: str | None = None,
    rules_version: int = RULES_VERSION,
) -> Gate:
    """`money_metric` names the metric that prices both arms' requests, if one does."""
    definitions = {**metrics, **GATE_METRICS}
    baseline = with_gate_metrics(baseline)
    candidate = with_gate_metrics(candidate)
    primary_name = rules.primary_for(scorecard)
    if money_metric and rules.primary == DEFAULT_PRIMARY:
        primary_name = money_metric
    margins = choose_margins(baseline, candidate, rules, scorecard, definitions, rules_version)
    qualities = [name for name in margins if definitions[name].is_quality]
    if rules_version == 1:
        fallback = version_1_fallback(candidate)
    elif scorecard.money:
        fallback = Fallback(*np.zeros((2, len(clusters))))
    elif "success" in scorecard.gates:
        fallback = find_agent_fallback(baseline, candidate, qualities, scorecard.cost)
    else:
        # A replayed conversation cannot be had again for one item, so only its failures are charged.
        fallback = find_fallback(baseline, candidate, [] if scorecard.is_metered else qualities)
    pair = _PairedScores(baseline, candidate, np.asarray(clusters), definitions, fallback, rules_version)

    primary = pair.check(primary_name, "primary", rules.improve_by)
    gates = [pair.check(name, "gate", -margin) for name, margin in margins.items()]
    why_it_cannot_fail = _why_no_gate_can_fail(gates, margins) if primary.is_cost else None
    # Failing on items that the baseline also misses loses no quality, but must not count as a saving.
    if (candidate[ANSWERED] < baseline[ANSWERED]).any():
        gates.append(pair.check(ANSWERED, "gate", -DEFAULT_MARGIN))
    money = None
    # A spec that gates the money itself has said how much more it will pay.
    if money_metric and not any(check.metric.unit == "usd" for check in (primary, *gates)):
        money = pair.check(money_metric, "gate", 0.0)
    return Gate(primary, gates, money, fallback, len(clusters), why_it_cannot_fail)


@dataclass(frozen=True)
class _PairedScores:
    baseline: Scores
    candidate: Scores
    clusters: np.ndarray
    metrics: Mapping[str, Metric]
    fallback: Fallback
    rules_version: int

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
            after = self.fallback.charge(before, after)
        clusters = np.unique(self.clusters[defined], return_inverse=True)[1]
        return Check(metric, role, threshold, before[defined], after[defined], clusters, self.rules_version)


def _why_no_gate_can_fail(gates: Sequence[Check], margins: Mapping[str, float]) -> str | None:
    if any(_can_fail(gate, margins[gate.metric.name]) for gate in gates):
        return None
    worst_score = "the worst" if any(gate.metric.is_fault for gate in gates) else "0"
    names = " and ".join(name for name in margins if name != ALL_DEFINITIONS)
    return f"the baseline's own {names} is within the margin of {worst_score}, so no arm could fail the gate"


def _can_fail(gate: Check, margin: float) -> bool:
    if gate.is_cost:
        return False
    mean = float(gate.baseline.mean())
    room_to_worsen = 1 - mean if gate.metric.is_fault else mean
    return room_to_worsen > margin

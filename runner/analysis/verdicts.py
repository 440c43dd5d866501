"""Applies the gate to each comparison in a run."""

from dataclasses import dataclass, replace

import numpy as np

from runner.analysis.arm_costs import ArmCost, arm_cost
from runner.analysis.broken import broken_points
from runner.analysis.caveats import break_even, caveats, why_trivial
from runner.analysis.checks import Check
from runner.analysis.controls import check_controls_fail
from runner.analysis.gate import Decision, NotComparable
from runner.analysis.holm import holm_alphas
from runner.analysis.looks import alpha_for_advice, alpha_for_look
from runner.analysis.pairing import Pair, pair_up
from runner.analysis.points import PointScores, read_points
from runner.analysis.real_runs import why_not_a_win
from runner.analysis.reasons import reason
from runner.analysis.verdict import Caveat, CheckResult, Verdict
from runner.evaluation.metrics import with_built_ins
from runner.io.duck import Connection
from runner.store.run_record import Comparison, RunRecord

# An item is a hit if it scores at least this on the quality metric that decides the verdict.
HIT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Judgement:
    verdicts: list[Verdict]
    # One for each point of the grid.
    costs: list[ArmCost]


def judge_run(connection: Connection, run: RunRecord) -> Judgement:
    broken = {} if run.rules_version == 1 or run.is_compare else broken_points(connection, run.run)
    judge = _Judge(run, read_points(connection, run), broken)
    return Judgement([judge.verdict(comparison) for comparison in run.comparisons], judge.all_costs())


class _Judge:
    def __init__(self, run: RunRecord, points: dict[int, PointScores], broken: dict[int, str]) -> None:
        self._run = run
        self._points = points
        self._broken = broken
        # Each candidate has either a pair, or a reason why it has none.
        self._pairs: dict[int, Pair] = {}
        self._refusals: dict[int, NotComparable] = {}
        metrics = with_built_ins(run.metrics)
        for comparison in run.comparisons:
            try:
                self._check_set_up(comparison)
                self._pairs[comparison.candidate] = pair_up(
                    points[comparison.baseline], points[comparison.candidate], run, metrics
                )
            except NotComparable as error:
                self._refusals[comparison.candidate] = error
        if run.rules_version == 1:
            self._alphas = {number: run.rules.alpha / len(run.comparisons) for number in self._pairs}
        else:
            alphas = {
                comparison.candidate: alpha_for_look(run.rules.alpha, run.look_at(comparison))
                for comparison in run.comparisons
            }
            self._alphas = holm_alphas(self._pairs, alphas)

    def _check_set_up(self, comparison: Comparison) -> None:
        for role, number in (("its", comparison.candidate), ("the baseline's", comparison.baseline)):
            if number in self._broken:
                raise NotComparable(f"{role} set-up is broken: {self._broken[number].removesuffix('.')}")

    def all_costs(self) -> list[ArmCost]:
        costs = []
        for number, point in self._points.items():
            pair = self._pairs.get(number)
            if pair:
                cost = self._candidate_cost(number, pair)
            else:
                cost = arm_cost(self._run.run, number, self._as_compared(number, point))
            costs.append(replace(cost, broken=self._broken.get(number)))
        return costs

    def _as_compared(self, number: int, point: PointScores) -> PointScores:
        """Leaves out a baseline's leaked items, if all its comparisons leave out the same ones."""
        candidates = [other.candidate for other in self._run.comparisons if other.baseline == number]
        compared = [self._pairs[other].baseline for other in candidates if other in self._pairs]
        return (
            compared[0] if compared and all(other.items == compared[0].items for other in compared) else point
        )

    def _candidate_cost(self, number: int, pair: Pair) -> ArmCost:
        # Under the first rules, a saving leaves out what the gate charges for failures.
        against = None if self._run.rules_version == 1 else (pair.baseline, pair.gate.fallback)
        return arm_cost(self._run.run, number, pair.candidate, against)

    def verdict(self, comparison: Comparison) -> Verdict:
        try:
            if comparison.candidate in self._refusals:
                raise self._refusals[comparison.candidate]
            return self._judge(comparison, self._pairs[comparison.candidate])
        except NotComparable as error:
            return Verdict(
                run=self._run.run,
                point=comparison.candidate,
                baseline_point=comparison.baseline,
                verdict="not_comparable",
                reason=f"{error}.",
            )

    def _judge(self, comparison: Comparison, pair: Pair) -> Verdict:
        baseline = pair.baseline
        candidate = pair.candidate
        decision = pair.gate.decide(self._alphas[comparison.candidate], self._next_alpha(comparison))
        quality = next(check.metric for check in decision.checks if not check.is_cost)
        if decision.verdict == "win":
            check_controls_fail(pair, self._rivals(comparison), self._alphas, quality)

        items = np.array(candidate.items, dtype=object)
        cost = self._candidate_cost(comparison.candidate, pair)
        saving = _saving(arm_cost(self._run.run, comparison.baseline, baseline), cost, pair.unit)
        verdict = decision.verdict
        obstacle = why_not_a_win(pair.gate, decision.alpha)
        # More items like these would not remove an obstacle, so its reason gives no number of them.
        worded = replace(decision, verdict="win") if obstacle else decision
        main_reason = reason(worded, len(items), saving, pair.unit)
        if verdict != "quality_loss" and pair.never_called_the_tool:
            verdict = "no_gain"
            main_reason = "the agent never called the tool under test, so no difference is the tool's"
        trivial_reason = why_trivial(baseline, self._points.values(), quality)
        notes = caveats(decision, pair, self._run, saving, trivial_reason)
        if obstacle and verdict == "inconclusive":
            notes.insert(0, obstacle)
        if (look := self._run.look_at(comparison)) > 1:
            notes.append(Caveat("look", f"this is look {look} at these arms, so it is judged more strictly"))

        baseline_hits = baseline.quality(quality) >= HIT_THRESHOLD
        candidate_hits = candidate.quality(quality) >= HIT_THRESHOLD
        return Verdict(
            run=self._run.run,
            point=comparison.candidate,
            baseline_point=comparison.baseline,
            verdict=verdict,
            reason="; ".join([main_reason, *(note.text for note in notes)]) + ".",
            saving=saving,
            unit=pair.unit,
            items=len(items),
            clusters=len(set(candidate.clusters)),
            items_needed=decision.items_needed if verdict == "inconclusive" and not obstacle else None,
            alpha=decision.alpha,
            trivial=trivial_reason is not None,
            hit_metric=quality.name,
            rescued_items=list(items[candidate_hits & ~baseline_hits]),
            hurt_items=list(items[baseline_hits & ~candidate_hits]),
            checks=_check_results(decision),
            break_even=break_even(pair, self._run),
            caveats=notes,
        )

    def _next_alpha(self, comparison: Comparison) -> float | None:
        if self._run.rules_version == 1:
            return None
        look = self._run.look_at(comparison)
        alpha_of_all_looks = self._alphas[comparison.candidate] / alpha_for_look(1, look)
        return alpha_for_advice(alpha_of_all_looks, look)

    def _rivals(self, comparison: Comparison) -> dict[int, Pair]:
        """Returns the candidates with the same baseline. The first rules judge each on its own."""
        if self._run.rules_version == 1:
            return {}
        numbers = [
            other.candidate for other in self._run.comparisons if other.baseline == comparison.baseline
        ]
        return {number: self._pairs[number] for number in numbers if number in self._pairs}


def _saving(baseline: ArmCost, candidate: ArmCost, unit: str) -> float | None:
    before = baseline.in_unit(unit)
    after = candidate.in_unit(unit)
    return 1 - after / before if before and after is not None else None


def _check_results(decision: Decision) -> list[CheckResult]:
    results = [_check_result(check, check.role, decision.alpha) for check in decision.checks]
    if decision.money:
        results.append(_check_result(decision.money, "money", decision.alpha))
    return results


def _check_result(check: Check, role: str, alpha: float) -> CheckResult:
    low, high = check.bounds(alpha)
    return CheckResult(
        metric=check.metric.name,
        role=role,
        threshold=check.applied_threshold,
        baseline=float(check.baseline.mean()),
        candidate=float(check.candidate.mean()),
        gain=check.gain,
        low=low,
        high=high,
        outcome=check.outcome(alpha),
    )

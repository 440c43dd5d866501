"""Applies the gate to each comparison in a run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from runner.analysis.caveats import break_even, caveats, why_trivial
from runner.analysis.checks import Check
from runner.analysis.gate import NotComparable, decide
from runner.analysis.points import PointScores, read_points
from runner.analysis.reasons import reason
from runner.analysis.verdict import CheckResult, Verdict
from runner.evaluation.metrics import with_built_ins
from runner.io.duck import Connection
from runner.store.rows import is_timing
from runner.store.run_record import Comparison, RunRecord

# An item is a hit if it scores at least this on the quality metric that decides the verdict.
HIT_THRESHOLD = 0.5
# The columns of `cells` that must be equal for two arms to have done the same work.
_MUST_MATCH = {
    "corpus_digest": "corpora",
    "items_digest": "items",
    "tokenizer_digest": "tokenizers",
    "k": "values of k",
    "budget": "budgets",
}


def run_verdicts(connection: Connection, run: RunRecord) -> list[Verdict]:
    if not run.comparisons:
        return []
    judge = _Judge(run, read_points(connection, run))
    return [judge.verdict(comparison) for comparison in run.comparisons]


class _Judge:
    def __init__(self, run: RunRecord, points: dict[int, PointScores]) -> None:
        self._run = run
        self._points = points
        self._metrics = with_built_ins(run.metrics)
        self._alpha = run.rules.alpha / len(run.comparisons)

    def verdict(self, comparison: Comparison) -> Verdict:
        baseline = self._points[comparison.baseline]
        candidate = self._points[comparison.candidate]
        try:
            self._check_same_work(baseline, candidate)
            return self._judge_without_leaks(comparison, baseline, candidate)
        except NotComparable as error:
            return Verdict(
                run=self._run.run,
                point=comparison.candidate,
                baseline_point=comparison.baseline,
                verdict="not_comparable",
                reason=f"{error}.",
            )

    def _check_same_work(self, baseline: PointScores, candidate: PointScores) -> None:
        rules = self._run.rules
        uses_timings = any(map(is_timing, (rules.primary, *(rules.gates or ()))))
        for role, point in (("candidate", candidate), ("baseline", baseline)):
            for cell in point.cells:
                if cell["status"] != "ok":
                    raise NotComparable(f"the {role}'s cell is {cell['status']} ({cell['reason']})")
                if cell["contended"] and uses_timings:
                    raise NotComparable(
                        f"the {role} was timed beside other cells; run it with jobs=1 force=true"
                    )
        baseline_cell = baseline.cells[0]
        candidate_cell = candidate.cells[0]
        for column, description in _MUST_MATCH.items():
            if baseline_cell[column] != candidate_cell[column]:
                raise NotComparable(f"the two arms were given different {description}")
        if baseline_cell["setting"] != candidate_cell["setting"]:
            setting = candidate_cell["setting"] or "the same settings"
            raise NotComparable(f"the baseline was not run with {setting}")

    def _judge_without_leaks(
        self, comparison: Comparison, baseline: PointScores, candidate: PointScores
    ) -> Verdict:
        leaked = (baseline.scores["leaked"] > 0) | (candidate.scores["leaked"] > 0)
        if not leaked.any():
            return self._judge(comparison, baseline, candidate)
        if leaked.all():
            raise NotComparable(f"memory leaks all {len(leaked):,} items, so none can be judged")
        verdict = self._judge(comparison, baseline.select_items(~leaked), candidate.select_items(~leaked))
        note = f"leaked items ({leaked.sum():,}) are left out"
        return replace(verdict, reason=f"{verdict.reason.removesuffix('.')}; {note}.")

    def _judge(self, comparison: Comparison, baseline: PointScores, candidate: PointScores) -> Verdict:
        decision = decide(
            baseline.scores,
            candidate.scores,
            candidate.clusters,
            self._run.rules,
            baseline.scorecard,
            self._alpha,
            self._metrics,
        )
        quality = next(check.metric for check in decision.checks if not check.is_cost)
        if candidate.is_blind and decision.verdict == "win":
            raise NotComparable(
                f"the blind control passed the gate, so this task is trivial for {quality.name}"
            )

        items = np.array(candidate.items, dtype=object)
        saving = _token_saving(baseline, candidate)
        verdict = decision.verdict
        main_reason = reason(decision, len(items), saving)
        if verdict != "quality_loss" and (candidate.scores["adopted"] == 0).all():
            verdict = "no_gain"
            main_reason = "the agent never called the tool under test, so no difference is the tool's"
        trivial_reason = why_trivial(baseline, self._points.values(), quality)
        notes = caveats(decision, baseline, candidate, saving, trivial_reason)

        baseline_hits = baseline.quality(quality) >= HIT_THRESHOLD
        candidate_hits = candidate.quality(quality) >= HIT_THRESHOLD
        return Verdict(
            run=self._run.run,
            point=comparison.candidate,
            baseline_point=comparison.baseline,
            verdict=verdict,
            reason="; ".join([main_reason, *notes]) + ".",
            saving=saving,
            items=len(items),
            clusters=len(set(candidate.clusters)),
            items_needed=decision.items_needed if verdict == "inconclusive" else None,
            alpha=self._alpha,
            trivial=trivial_reason is not None,
            hit_metric=quality.name,
            rescued_items=list(items[candidate_hits & ~baseline_hits]),
            hurt_items=list(items[baseline_hits & ~candidate_hits]),
            checks=_check_results(decision.checks, self._alpha),
            break_even=break_even(baseline, candidate),
        )


def _token_saving(baseline: PointScores, candidate: PointScores) -> float | None:
    # If any conversation's token count is unknown, so is the total.
    if baseline.is_metered and (np.isnan(baseline.tokens).any() or np.isnan(candidate.tokens).any()):
        return None
    baseline_total = float(np.nansum(baseline.tokens))
    if not baseline_total:
        return None
    return 1 - float(np.nansum(candidate.tokens)) / baseline_total


def _check_results(checks: Sequence[Check], alpha: float) -> list[CheckResult]:
    results = []
    for check in checks:
        low, high = check.bounds(alpha)
        results.append(
            CheckResult(
                metric=check.metric.name,
                role=check.role,
                threshold=check.threshold,
                baseline=float(check.baseline.mean()),
                candidate=float(check.candidate.mean()),
                gain=check.gain,
                low=low,
                high=high,
                outcome=check.outcome(alpha),
            )
        )
    return results

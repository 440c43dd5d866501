"""Checks that a candidate and its baseline did the same work, and builds the gate between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.analysis.gate import Gate, NotComparable, build_gate
from runner.analysis.points import PointScores
from runner.analysis.real_runs import pair_real_runs
from runner.analysis.verdict import Caveat
from runner.evaluation.metric import Metric
from runner.store.rows import is_timing
from runner.store.run_record import RunRecord

# The columns of `cells` that must be equal for two arms to have done the same work.
_MUST_MATCH = {
    "corpus_digest": "corpora",
    "items_digest": "items",
    "tokenizer_digest": "tokenizers",
    "k": "values of k",
    "budget": "budgets",
}


@dataclass(frozen=True)
class Pair:
    # Both are without the items that a memory leaks.
    baseline: PointScores
    candidate: PointScores
    leaked_items: int
    gate: Gate
    # The unit of the saving: `usd` or `tokens`.
    unit: str
    # What had to be left out or assumed in order to pair real runs.
    caveats: Sequence[Caveat] = ()

    @property
    def never_called_the_tool(self) -> bool:
        return bool((self.candidate.scores["adopted"] == 0).all())

    @property
    def can_win(self) -> bool:
        return not (self.candidate.control or self.never_called_the_tool or self.gate.why_it_cannot_fail)


def pair_up(
    baseline: PointScores, candidate: PointScores, run: RunRecord, metrics: Mapping[str, Metric]
) -> Pair:
    _check_same_work(baseline, candidate, run)
    if run.is_compare:
        shared = pair_real_runs(baseline, candidate, run, metrics)
        unit = "tokens" if shared.gate.primary.metric.unit == "tokens" else "usd"
        return Pair(shared.baseline, shared.candidate, 0, shared.gate, unit, shared.caveats)
    leaked = (baseline.scores["leaked"] > 0) | (candidate.scores["leaked"] > 0)
    if leaked.all():
        raise NotComparable(f"memory leaks all {len(leaked):,} items, so none can be judged")
    if leaked.any():
        baseline = baseline.select_items(~leaked)
        candidate = candidate.select_items(~leaked)

    # A bill is never compared with an estimate.
    is_priced = run.rules_version > 1 and baseline.money_metric == candidate.money_metric
    if (
        run.rules_version > 1
        and not is_priced
        and "cost_usd" in (baseline.money_metric, candidate.money_metric)
    ):
        _check_both_were_billed(baseline, candidate)
    money_metric = baseline.money_metric if is_priced else None
    gate = build_gate(
        baseline.scores,
        candidate.scores,
        candidate.clusters,
        run.rules,
        baseline.scorecard,
        metrics,
        money_metric,
        run.rules_version,
    )
    unit = "usd" if money_metric and gate.primary.metric.unit != "tokens" else "tokens"
    return Pair(baseline, candidate, int(leaked.sum()), gate, unit, list(_usage_caveats(baseline, candidate)))


def _check_both_were_billed(baseline: PointScores, candidate: PointScores) -> None:
    """Our count of tokens misses hidden reasoning and the cache, so it cannot stand in for one arm's bill."""
    for role, point in (("its", candidate), ("the baseline's", baseline)):
        if point.money_metric != "cost_usd" and point.cells[0]["simulated"] is False:
            raise NotComparable(
                f"{role} bill is unknown, since requests lack usage or a price; see the bill view"
            )


def _usage_caveats(baseline: PointScores, candidate: PointScores) -> Iterator[Caveat]:
    counts = [point.requests_without_usage for point in (candidate, baseline)]
    if any(counts):
        yield Caveat(
            "without_usage",
            f"requests without usage ({counts[0]:,} of its own, {counts[1]:,} of the baseline's) are each"
            " counted as an average request of their conversation",
        )


def _check_same_work(baseline: PointScores, candidate: PointScores, run: RunRecord) -> None:
    uses_timings = any(map(is_timing, (run.rules.primary, *(run.rules.gates or ()))))
    for role, point in (("candidate", candidate), ("baseline", baseline)):
        for cell in point.cells:
            if cell["status"] != "ok":
                raise NotComparable(f"the {role}'s cell is {cell['status']} ({cell['reason']})")
            if cell["contended"] and uses_timings:
                raise NotComparable(f"the {role} was timed beside other cells; run it with jobs=1 force=true")
    if run.is_compare:
        return
    baseline_cell = baseline.cells[0]
    candidate_cell = candidate.cells[0]
    for column, description in _MUST_MATCH.items():
        if baseline_cell[column] != candidate_cell[column]:
            raise NotComparable(f"the two arms were given different {description}")
    if baseline_cell["setting"] != candidate_cell["setting"]:
        setting = candidate_cell["setting"] or "the same settings"
        raise NotComparable(f"the baseline was not run with {setting}")

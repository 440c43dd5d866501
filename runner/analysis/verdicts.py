"""Puts each of a run's comparisons through the gate."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from runner.analysis.gate import ANSWERED, Decision, NotComparable, decide
from runner.analysis.points import PointScores, read_points
from runner.analysis.reasons import percent, reason
from runner.evaluation.rules import DEFAULT_MARGIN, Rules
from runner.io.duck import Connection
from runner.store.rows import is_timing

# An item is a hit where it has at least this much of the quality that decides the verdict.
HIT = 0.5
# What makes two cells the same work.
_SHARED = {
    "corpus_digest": "corpora",
    "items_digest": "items",
    "tokenizer_digest": "tokenizers",
    "k": "values of k",
    "budget": "budgets",
}


def run_verdicts(connection: Connection, run: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not run["comparisons"]:
        return []
    rules = Rules.from_record(run)
    points = read_points(connection, run["run"], rules)
    alpha = rules.alpha / len(run["comparisons"])
    rows = []
    for comparison in run["comparisons"]:
        candidate, baseline = points[comparison["candidate"]], points[comparison["baseline"]]
        row = {"run": run["run"], "point": comparison["candidate"], "baseline_point": comparison["baseline"]}
        try:
            _check_same_work(baseline, candidate, rules)
            row |= _judge_without_leaks(baseline, candidate, list(points.values()), rules, alpha)
        except NotComparable as cause:
            row |= {"verdict": "not_comparable", "reason": f"{cause}."}
        rows.append(row)
    return rows


def _check_same_work(baseline: PointScores, candidate: PointScores, rules: Rules) -> None:
    for role, point in (("candidate", candidate), ("baseline", baseline)):
        for cell in point.cells:
            if cell["status"] != "ok":
                raise NotComparable(f"the {role}'s cell is {cell['status']} ({cell['reason']})")
            if cell["contended"] and any(map(is_timing, (rules.primary, *(rules.gates or ())))):
                raise NotComparable(f"the {role} was timed beside other cells; run it with jobs=1 force=true")
    first, second = baseline.cells[0], candidate.cells[0]
    for column, plural in _SHARED.items():
        if first[column] != second[column]:
            raise NotComparable(f"the two arms were given different {plural}")
    if first["setting"] != second["setting"]:
        raise NotComparable(f"the baseline was not run with {second['setting'] or 'the same settings'}")


def _judge_without_leaks(
    baseline: PointScores, candidate: PointScores, everyone: Sequence[PointScores], rules: Rules, alpha: float
) -> dict[str, Any]:
    is_leaked = (baseline.scores["leaked"] > 0) | (candidate.scores["leaked"] > 0)
    if not is_leaked.any():
        return _judge(baseline, candidate, everyone, rules, alpha)
    if is_leaked.all():
        raise NotComparable(f"memory leaks all {len(is_leaked):,} items, so none can be judged")
    row = _judge(baseline.only(~is_leaked), candidate.only(~is_leaked), everyone, rules, alpha)
    return row | {"reason": f"{row['reason'][:-1]}; leaked items ({is_leaked.sum():,}) are left out."}


def _judge(
    baseline: PointScores, candidate: PointScores, everyone: Sequence[PointScores], rules: Rules, alpha: float
) -> dict[str, Any]:
    rules = rules.for_conversations() if baseline.is_conversation else rules
    decision = decide(baseline.scores, candidate.scores, candidate.clusters, rules, alpha)
    quality = next(check.metric for check in decision.checks if not check.is_cost)
    trivial = next(_signs_of_triviality(baseline, everyone, quality), None)
    if candidate.is_blind and decision.verdict == "win":
        raise NotComparable(f"the blind control passed the gate, so this task is trivial for {quality}")
    before, after = (float(np.nansum(point.tokens)) for point in (baseline, candidate))
    is_known = not baseline.is_conversation or not any(
        np.isnan(p.tokens).any() for p in (baseline, candidate)
    )
    saving = 1 - after / before if before and is_known else None
    had, has = (point.quality(quality) >= HIT for point in (baseline, candidate))
    items = np.array(candidate.items, dtype=object)
    break_even = _break_even(baseline, candidate)
    caveats = [*_caveats(decision, candidate, trivial), *_tool_caveats(baseline, candidate, break_even)]
    caveats += _model_caveats(decision, baseline, candidate, saving)
    verdict, said = decision.verdict, reason(decision, len(items), saving)
    if verdict != "quality_loss" and (candidate.scores["adopted"] == 0).all():
        verdict, said = (
            "no_gain",
            "the agent never called the tool under test, so no difference is the tool's",
        )
    return {
        "verdict": verdict,
        "reason": "; ".join([said, *caveats]) + ".",
        "saving": saving,
        "items": len(items),
        "clusters": len(set(candidate.clusters)),
        "items_needed": decision.items_needed if verdict == "inconclusive" else None,
        "alpha": alpha,
        "trivial": trivial is not None,
        "hit_metric": quality,
        "rescued_items": list(items[has & ~had]),
        "hurt_items": list(items[had & ~has]),
        "checks": list(_checks(decision)),
        "break_even": break_even,
    }


def _break_even(baseline: PointScores, candidate: PointScores) -> int | None:
    """The queries after which the saving has paid the fixed cost. None if there is none, or it never does."""
    before, after = (point.scores["context_tokens"] - point.fixed_share for point in (baseline, candidate))
    # As in the gate, failing is no way to save.
    after = after + (1 - candidate.scores[ANSWERED]) * np.maximum(0, before - after)
    fixed, saved = candidate.fixed_tokens - baseline.fixed_tokens, float(np.nanmean(before - after))
    return math.ceil(round(fixed / saved, 6)) if fixed > 0 and saved > 1e-6 else None


def _tool_caveats(baseline: PointScores, candidate: PointScores, break_even: int | None) -> Iterator[str]:
    if candidate.fixed_tokens > baseline.fixed_tokens:
        paid = f"which {break_even:,} queries pay back" if break_even else "which it never pays back"
        yield f"its {candidate.fixed_tokens:,.0f} fixed tokens, {paid}, are charged once"
    for role, cell in (("it", candidate.cells[0]), ("the baseline", baseline.cells[0])):
        if cell["engine"] and cell["engine"].lower() in cell["gold_method"].lower():
            yield f"{role} runs on {cell['engine']}, as the gold does, which favours it"


def _model_caveats(
    decision: Decision, baseline: PointScores, candidate: PointScores, saving: float | None
) -> Iterator[str]:
    if decision.checks[0].metric in ("first_request_tokens", "last_turn_tokens") and saving is not None:
        yield f"the whole bill is {percent(abs(saving))} {'lower' if saving >= 0 else 'higher'}"
    before, after = (float(point.scores["est_cached_usd"].sum()) for point in (baseline, candidate))
    if before > 0 and after >= 0 and decision.checks[0].metric != "est_cached_usd":
        change = f"{percent(abs(1 - after / before))} {'less' if after <= before else 'more'}"
        yield f"under a simulated cache it costs {change}"
    if any(check.metric == "survival" for check in decision.checks):
        yield "survival is a proxy" + ", and more items help only if they are of other conversations" * (
            decision.verdict == "inconclusive"
        )
    if 0 < (rate := float(candidate.scores["adopted"].mean())) < 1:
        yield f"the agent called the tool under test on {percent(rate)} of the items"
    if (cell := candidate.cells[0])["simulated"]:
        yield "the model is simulated" + f" ({cell['provider']})" * (cell["provider"] != "simulated")


def _signs_of_triviality(
    baseline: PointScores, everyone: Sequence[PointScores], quality: str
) -> Iterator[str]:
    if baseline.cells[0]["trivial"]:
        yield "k covers most of the corpus"
    for point in everyone:
        if point.is_blind and point.scores and point.cells[0]["setting"] == baseline.cells[0]["setting"]:
            blind, base = (np.nanmean(p.quality(quality)) for p in (point, baseline))
            if point is not baseline and blind >= base - DEFAULT_MARGIN:
                yield "the blind control does about as well as the baseline"


def _caveats(decision: Decision, candidate: PointScores, trivial: str | None) -> Iterator[str]:
    if decision.checks[0].is_cost and (failed := int((candidate.scores[ANSWERED] < 1).sum())):
        yield f"its unanswered items ({failed:,}) were charged at least the baseline's cost"
    if decision.verdict == "win" and not candidate.is_conversation:
        is_gated = any(check.metric.startswith("evidence") for check in decision.checks)
        scored = ~np.isnan(candidate.scores["recall_at_10"]) | ~np.isnan(candidate.scores["recall"])
        if unchecked := int((scored & (np.isnan(candidate.scores["evidence"]) | (not is_gated))).sum()):
            yield f"on {unchecked:,} items only location was checked, not what was delivered"
    if trivial:
        yield f"the task is trivial, since {trivial}"


def _checks(decision: Decision) -> Iterator[dict[str, Any]]:
    for check in decision.checks:
        low, high = check.bounds(decision.alpha)
        yield {
            "metric": check.metric,
            "role": check.role,
            "threshold": check.threshold,
            "baseline": float(check.baseline.mean()),
            "candidate": float(check.candidate.mean()),
            "gain": check.gain,
            "low": low,
            "high": high,
            "outcome": check.outcome(decision.alpha),
        }

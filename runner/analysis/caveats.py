"""Writes the caveats that end a verdict's reason."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from runner.analysis.gate import Decision
from runner.analysis.gate_metrics import ANSWERED, GATE_METRICS
from runner.analysis.pairing import Pair
from runner.analysis.points import PointScores
from runner.analysis.reasons import describe_saving, percent
from runner.analysis.verdict import Caveat
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN
from runner.evaluation.rules import DEFAULT_MARGIN
from runner.store.run_record import RunRecord

_PARTS_OF_A_CONVERSATION = ("first_request_tokens", "last_turn_tokens")


def caveats(
    decision: Decision, pair: Pair, run: RunRecord, saving: float | None, trivial_reason: str | None
) -> list[Caveat]:
    is_version_1 = run.rules_version == 1
    notes = list(_version_1_failures(decision, pair) if is_version_1 else _fallback_caveats(pair))
    # Other agent tasks judge what the agent did, and not only what it cited.
    if not pair.candidate.is_metered or (not is_version_1 and pair.candidate.scorecard.judges_citations):
        notes += _location_caveats(decision, pair.candidate)
    if trivial_reason:
        notes.append(Caveat("trivial", f"the task is trivial, since {trivial_reason}"))
    notes += _tool_caveats(pair, run)
    notes += (
        _version_1_costs(decision, pair, saving) if is_version_1 else _cost_caveats(decision, pair, saving)
    )
    notes += _model_caveats(decision, pair.candidate)
    if pair.leaked_items:
        notes.append(Caveat("leaked", f"leaked items ({pair.leaked_items:,}) are left out"))
    return [*notes, *pair.caveats]


def why_trivial(baseline: PointScores, points: Iterable[PointScores], quality: Metric) -> str | None:
    """Returns the reason why any arm would do well on this task, or None if there is none."""
    if baseline.cells[0]["trivial"]:
        return "k covers most of the corpus"
    for point in points:
        is_control = point.control and point is not baseline and bool(point.scores)
        if is_control and point.cells[0]["setting"] == baseline.cells[0]["setting"]:
            threshold = np.nanmean(baseline.quality(quality)) - DEFAULT_MARGIN
            if np.nanmean(point.quality(quality)) >= threshold:
                scope = f" on {quality.name}" if quality.name not in (*BUILT_IN, *GATE_METRICS) else ""
                return f"the {point.control} control does about as well as the baseline{scope}"
    return None


def break_even(pair: Pair, run: RunRecord) -> int | None:
    """Returns how many lookups a task needs for the saving to repay the candidate's extra fixed tokens.

    Returns None if it has no extra fixed tokens, or never repays them.
    """
    baseline = pair.baseline
    candidate = pair.candidate
    extra_fixed_tokens = candidate.fixed_tokens - baseline.fixed_tokens
    if extra_fixed_tokens <= 0:
        return None
    if run.rules_version > 1:
        extra_fixed_tokens *= run.workload.fixed_token_weight * run.workload.lookups
    before = baseline.tokens - baseline.fixed_tokens_per_item
    after = pair.gate.fallback.charge(before, candidate.tokens - candidate.fixed_tokens_per_item)
    saved_per_query = float(np.nanmean(before - after))
    if saved_per_query > 1e-6:
        return math.ceil(round(extra_fixed_tokens / saved_per_query, 6))
    return None


def _fallback_caveats(pair: Pair) -> Iterator[Caveat]:
    own_tokens = pair.candidate.tokens
    charged_items = int(
        (pair.gate.fallback.charge(pair.baseline.tokens, own_tokens) > own_tokens + 1e-6).sum()
    )
    if charged_items:
        yield Caveat(
            "fallback",
            f"its missing or incomplete answers ({charged_items:,}) are charged for the rest of the work",
        )


def _version_1_failures(decision: Decision, pair: Pair) -> Iterator[Caveat]:
    unanswered = int((pair.candidate.scores[ANSWERED] < 1).sum())
    if decision.checks[0].is_cost and unanswered:
        yield Caveat(
            "fallback", f"its unanswered items ({unanswered:,}) were charged at least the baseline's cost"
        )


def _location_caveats(decision: Decision, candidate: PointScores) -> Iterator[Caveat]:
    scores = candidate.scores
    if decision.verdict == "win":
        location_only = ~np.isnan(scores["recall_at_10"]) | ~np.isnan(scores["recall"])
        if any(check.metric.name.startswith("evidence") for check in decision.checks):
            location_only &= np.isnan(scores["evidence"])
        if location_only.any():
            yield Caveat(
                "location",
                f"on {int(location_only.sum()):,} items only location was checked, not what was delivered",
            )


def _tool_caveats(pair: Pair, run: RunRecord) -> Iterator[Caveat]:
    baseline = pair.baseline
    candidate = pair.candidate
    if candidate.fixed_tokens > baseline.fixed_tokens:
        fixed = f"its {candidate.fixed_tokens:,.0f} fixed tokens"
        lookups = break_even(pair, run)
        if run.rules_version == 1:
            payback = f"which {lookups:,} queries pay back" if lookups else "which it never pays back"
            yield Caveat("fixed_tokens", f"{fixed}, {payback}, are charged once")
        else:
            payback = f"it would break even at {lookups:,}" if lookups else "it never breaks even"
            yield Caveat(
                "fixed_tokens",
                f"{fixed} add {candidate.fixed_tokens_per_item:,.0f} to each lookup,"
                f" at {run.workload.lookups:g} lookups a task ({payback})",
            )
    for role, cell in (("it", candidate.cells[0]), ("the baseline", baseline.cells[0])):
        if cell["engine"] and cell["engine"].lower() in cell["gold_method"].lower():
            yield Caveat("engine", f"{role} runs on {cell['engine']}, as the gold does, which favours it")


def _cost_caveats(decision: Decision, pair: Pair, saving: float | None) -> Iterator[Caveat]:
    if decision.checks[0].metric.name in _PARTS_OF_A_CONVERSATION and saving is not None:
        yield Caveat("all_tokens", f"all its requests take {describe_saving(saving, 'tokens')}")
    if pair.baseline.money_metric != pair.candidate.money_metric:
        yield Caveat("unpriced", "the two arms' requests cannot be priced alike, so only tokens are compared")


def _version_1_costs(decision: Decision, pair: Pair, saving: float | None) -> Iterator[Caveat]:
    primary = decision.checks[0].metric.name
    if primary in _PARTS_OF_A_CONVERSATION and saving is not None:
        direction = "lower" if saving >= 0 else "higher"
        yield Caveat("all_tokens", f"the whole bill is {percent(abs(saving))} {direction}")

    if pair.candidate.is_metered:
        before = float(pair.baseline.scores["est_cached_usd"].sum())
        after = float(pair.candidate.scores["est_cached_usd"].sum())
        if before > 0 and after >= 0 and primary != "est_cached_usd":
            direction = "less" if after <= before else "more"
            yield Caveat(
                "money", f"under a simulated cache it costs {percent(abs(1 - after / before))} {direction}"
            )


def _model_caveats(decision: Decision, candidate: PointScores) -> Iterator[Caveat]:
    gated = {check.metric.name for check in decision.checks}
    if "lines_kept" in gated:
        yield Caveat("proxy", "needed lines are a proxy")
    elif "survival" in gated:
        if decision.verdict == "inconclusive":
            yield Caveat(
                "proxy", "survival is a proxy, and more items help only if they are of other conversations"
            )
        else:
            yield Caveat("proxy", "survival is a proxy")

    adoption = float(candidate.scores["adopted"].mean())
    if 0 < adoption < 1:
        yield Caveat("adoption", f"the agent called the tool under test on {percent(adoption)} of the items")

    cell = candidate.cells[0]
    if cell["simulated"] and cell["provider"] == "simulated":
        yield Caveat("simulated", "the model is simulated")
    elif cell["simulated"]:
        yield Caveat("simulated", f"the model is simulated ({cell['provider']})")

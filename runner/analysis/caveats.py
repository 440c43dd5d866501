"""Writes the caveats that end a verdict's reason.

Artifacts store the reason and `verify` compares it word for word, so the wording must not change.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from runner.analysis.gate import ANSWERED, GATE_METRICS, Decision
from runner.analysis.points import PointScores
from runner.analysis.reasons import percent
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN
from runner.evaluation.rules import DEFAULT_MARGIN


def caveats(
    decision: Decision,
    baseline: PointScores,
    candidate: PointScores,
    saving: float | None,
    trivial_reason: str | None,
) -> list[str]:
    notes = list(_scoring_caveats(decision, candidate))
    if trivial_reason:
        notes.append(f"the task is trivial, since {trivial_reason}")
    notes += _tool_caveats(baseline, candidate)
    notes += _model_caveats(decision, baseline, candidate, saving)
    return notes


def why_trivial(baseline: PointScores, points: Iterable[PointScores], quality: Metric) -> str | None:
    """Returns the reason why any arm would do well on this task, or None if there is none."""
    if baseline.cells[0]["trivial"]:
        return "k covers most of the corpus"
    for point in points:
        is_control = point.is_blind and point is not baseline and bool(point.scores)
        if is_control and point.cells[0]["setting"] == baseline.cells[0]["setting"]:
            threshold = np.nanmean(baseline.quality(quality)) - DEFAULT_MARGIN
            if np.nanmean(point.quality(quality)) >= threshold:
                scope = f" on {quality.name}" if quality.name not in (*BUILT_IN, *GATE_METRICS) else ""
                return f"the blind control does about as well as the baseline{scope}"
    return None


def break_even(baseline: PointScores, candidate: PointScores) -> int | None:
    """Returns how many queries it takes for the saving to repay the candidate's extra fixed tokens.

    Returns None if it has no extra fixed tokens, or never repays them.
    """
    extra_fixed_tokens = candidate.fixed_tokens - baseline.fixed_tokens
    if extra_fixed_tokens <= 0:
        return None
    before = baseline.tokens - baseline.fixed_tokens_per_item
    after = candidate.tokens - candidate.fixed_tokens_per_item
    # As in the gate, an unanswered item is charged at least what it cost the baseline.
    after = after + (1 - candidate.scores[ANSWERED]) * np.maximum(0, before - after)
    saved_per_query = float(np.nanmean(before - after))
    if saved_per_query > 1e-6:
        return math.ceil(round(extra_fixed_tokens / saved_per_query, 6))
    return None


def _scoring_caveats(decision: Decision, candidate: PointScores) -> Iterator[str]:
    scores = candidate.scores
    unanswered = int((scores[ANSWERED] < 1).sum())
    if decision.checks[0].is_cost and unanswered:
        yield f"its unanswered items ({unanswered:,}) were charged at least the baseline's cost"
    if decision.verdict == "win" and not candidate.is_metered:
        location_only = ~np.isnan(scores["recall_at_10"]) | ~np.isnan(scores["recall"])
        if any(check.metric.name.startswith("evidence") for check in decision.checks):
            location_only &= np.isnan(scores["evidence"])
        if location_only.any():
            yield f"on {int(location_only.sum()):,} items only location was checked, not what was delivered"


def _tool_caveats(baseline: PointScores, candidate: PointScores) -> Iterator[str]:
    if candidate.fixed_tokens > baseline.fixed_tokens:
        queries = break_even(baseline, candidate)
        payback = f"which {queries:,} queries pay back" if queries else "which it never pays back"
        yield f"its {candidate.fixed_tokens:,.0f} fixed tokens, {payback}, are charged once"
    for role, cell in (("it", candidate.cells[0]), ("the baseline", baseline.cells[0])):
        if cell["engine"] and cell["engine"].lower() in cell["gold_method"].lower():
            yield f"{role} runs on {cell['engine']}, as the gold does, which favours it"


def _model_caveats(
    decision: Decision, baseline: PointScores, candidate: PointScores, saving: float | None
) -> Iterator[str]:
    primary = decision.checks[0].metric.name
    if primary in ("first_request_tokens", "last_turn_tokens") and saving is not None:
        direction = "lower" if saving >= 0 else "higher"
        yield f"the whole bill is {percent(abs(saving))} {direction}"

    before = float(baseline.scores["est_cached_usd"].sum())
    after = float(candidate.scores["est_cached_usd"].sum())
    if before > 0 and after >= 0 and primary != "est_cached_usd":
        direction = "less" if after <= before else "more"
        yield f"under a simulated cache it costs {percent(abs(1 - after / before))} {direction}"

    if any(check.metric.name == "survival" for check in decision.checks):
        if decision.verdict == "inconclusive":
            yield "survival is a proxy, and more items help only if they are of other conversations"
        else:
            yield "survival is a proxy"

    adoption = float(candidate.scores["adopted"].mean())
    if 0 < adoption < 1:
        yield f"the agent called the tool under test on {percent(adoption)} of the items"

    cell = candidate.cells[0]
    if cell["simulated"] and cell["provider"] == "simulated":
        yield "the model is simulated"
    elif cell["simulated"]:
        yield f"the model is simulated ({cell['provider']})"

"""The sentence that goes with a verdict."""

import numpy as np

from runner.analysis.checks import Check
from runner.analysis.gate import ANSWERED, EVIDENCE_OR_RECALL, MAX_ITEMS_NEEDED, Decision

_NAMES = {
    ANSWERED: "the share of items answered without an error",
    EVIDENCE_OR_RECALL: "evidence (recall_at_10 where gold has no lines)",
}


def reason(decision: Decision, items: int, saving: float | None) -> str:
    primary, *gates = decision.checks
    alpha = decision.alpha
    if decision.verdict == "quality_loss":
        shown = [gate for gate in gates if gate.outcome(alpha) == "missed"]
    elif decision.verdict == "no_gain":
        shown = [primary]
    elif decision.verdict == "inconclusive":
        shown = [check for check in decision.checks if check.outcome(alpha) == "open"]
    else:
        shown = list(decision.checks)
    text = ", and ".join(_clause(check, alpha) for check in shown)
    if not primary.is_cost and saving is not None:
        text += f", for {abs(saving):.1%} {'fewer' if saving >= 0 else 'more'} tokens"
    if decision.verdict == "inconclusive":
        needed = f"about {decision.items_needed:,}" if decision.items_needed else f"over {MAX_ITEMS_NEEDED:,}"
        text += f"; {needed} items like these {items:,} would settle it"
    return text


def _clause(check: Check, alpha: float) -> str:
    name, outcome = _NAMES.get(check.metric, check.metric), check.outcome(alpha)
    if check.role == "primary" and np.array_equal(check.baseline, check.candidate):
        return f"{name} is the same as the baseline's on every item"
    low, high = (_change(check, bound) for bound in check.bounds(alpha))
    bounds = {"met": f"at worst {low}", "missed": f"at best {high}", "open": f"anywhere from {low} to {high}"}
    limit = f"{_change(check, check.threshold)} {'needed' if check.role == 'primary' else 'allowed'}"
    return f"{name} changes by {_change(check, check.gain)} ({bounds[outcome]}; {limit})"


def _change(check: Check, gain: float | None) -> str:
    """As the metric itself moves: a saving is a negative change."""
    if gain is None:
        return "any amount"
    # Adding 0.0 turns -0.0 into 0.0.
    percent = round(100 * (-gain if check.is_cost else gain), 1) + 0.0
    return f"{percent:+,.1f}{'%' if check.is_cost else ' points'}"

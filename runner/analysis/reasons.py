"""The sentence that goes with a verdict. Artifacts state these words, and `verify` compares them."""

from runner.analysis.checks import Check
from runner.analysis.gate import GATE_METRICS, MAX_ITEMS_NEEDED, Decision
from runner.evaluation.metric import Metric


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
        text += f", for {percent(abs(saving))} {'fewer' if saving >= 0 else 'more'} tokens"
    if decision.verdict == "inconclusive":
        needed = f"about {decision.items_needed:,}" if decision.items_needed else f"over {MAX_ITEMS_NEEDED:,}"
        text += f"; {needed} items like these {items:,} would settle it"
    return text


def _clause(check: Check, alpha: float) -> str:
    name, outcome = spoken_name(check.metric), check.outcome(alpha)
    if check.is_unchanged_primary:
        return f"{name} is the same as the baseline's on every item"
    low, high = (_change(check, bound) for bound in check.bounds(alpha))
    bounds = {"met": f"at worst {low}", "missed": f"at best {high}", "open": f"anywhere from {low} to {high}"}
    limit = amount(check.metric, abs(check.threshold))
    if check.role == "gate":
        rule = f"the margin is {limit}"
    else:
        rule = f"it must {'fall' if check.sign < 0 else 'rise'}" + (f" by {limit}" if check.threshold else "")
    return f"{name} is {_change(check, check.gain)} ({bounds[outcome]}; {rule})"


def spoken_name(metric: Metric) -> str:
    """The name that a spec would use, or a description of a metric that only the gate has."""
    return metric.heading if metric.name in GATE_METRICS else metric.name


def amount(metric: Metric, value: float) -> str:
    """A threshold as the spec gave it."""
    return f"{100 * value:g}{'%' if metric.is_cost else ' points'}"


def percent(share: float) -> str:
    """To one decimal, unless that would round to "everything" or to "nothing"."""
    digits = next((n for n in (1, 2, 3) if round(100 * abs(share), n) not in (0, 100)), 1)
    return f"{100 * share:,.{digits}f}%"


def _change(check: Check, gain: float | None) -> str:
    if gain is None:
        return "any amount higher"
    if abs(gain) < 5e-6:
        return "unchanged"
    size = percent(abs(gain)) if check.is_cost else percent(abs(gain)).replace("%", " points")
    return f"{size} {'lower' if gain * check.sign < 0 else 'higher'}"

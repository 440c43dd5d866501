"""Writes the sentence that explains a verdict. It may be reworded: `verify` compares only its figures."""

from runner.analysis.checks import Check
from runner.analysis.gate import Decision
from runner.analysis.gate_metrics import GATE_METRICS
from runner.analysis.power import MAX_ITEMS
from runner.evaluation.metric import Metric


def reason(decision: Decision, items: int, saving: float | None, unit: str = "tokens") -> str:
    primary, *gates = decision.checks
    alpha = decision.alpha
    if decision.verdict == "quality_loss":
        deciding_checks = [gate for gate in gates if gate.outcome(alpha) == "missed"]
    elif decision.verdict == "no_gain":
        deciding_checks = [primary]
    elif decision.verdict == "inconclusive":
        deciding_checks = [check for check in decision.checks if check.outcome(alpha) == "open"]
    else:
        deciding_checks = list(decision.checks)
    parts = [_describe_check(check, alpha) for check in deciding_checks]
    if decision.money:
        parts.insert(0, _describe_check(decision.money, alpha, "it must not rise"))
    text = ", and ".join(parts)
    if not primary.is_cost and saving is not None and not decision.money:
        text += f", for {describe_saving(saving, unit)}"
    if decision.verdict == "inconclusive":
        needed = f"about {decision.items_needed:,}" if decision.items_needed else f"over {MAX_ITEMS:,}"
        text += f"; {needed} items like these {items:,} would settle it"
    return text


def describe_saving(saving: float, unit: str) -> str:
    if unit == "usd":
        return f"{percent(abs(saving))} {'less' if saving >= 0 else 'more'} money"
    return f"{percent(abs(saving))} {'fewer' if saving >= 0 else 'more'} tokens"


def _describe_check(check: Check, alpha: float, rule: str | None = None) -> str:
    name = display_name(check.metric)
    outcome = check.outcome(alpha)
    if check.is_unchanged_primary:
        return f"{name} is the same as the baseline's on every item"
    if check.rules_version > 1 and outcome == "open" and _bounds_say_nothing(check, alpha):
        return f"{name} is {_describe_change(check, check.gain)} (too few items to tell)"
    low, high = (_describe_change(check, bound) for bound in check.bounds(alpha))
    bounds = {"met": f"at worst {low}", "missed": f"at best {high}", "open": f"anywhere from {low} to {high}"}
    rule = rule or _describe_rule(check)
    return f"{name} is {_describe_change(check, check.gain)} ({bounds[outcome]}; {rule})"


def _bounds_say_nothing(check: Check, alpha: float) -> bool:
    return None in check.bounds(alpha) or not check.clusters.any()


def _describe_rule(check: Check) -> str:
    if check.has_relative_margin:
        limit = format_threshold(check.metric, float(f"{-check.applied_threshold:.2g}"))
        return f"the margin is {limit}, since the baseline scores so little"
    limit = format_threshold(check.metric, abs(check.threshold))
    if check.role == "gate":
        return f"the margin is {limit}"
    rule = "it must fall" if check.sign < 0 else "it must rise"
    return f"{rule} by {limit}" if check.threshold else rule


def display_name(metric: Metric) -> str:
    """Returns the metric's name as a spec writes it, or a description if the gate itself computes it."""
    return metric.heading if metric.name in GATE_METRICS else metric.name


def format_threshold(metric: Metric, value: float) -> str:
    """Formats a threshold as a percentage for a cost, and in percentage points otherwise."""
    unit = "%" if metric.is_cost else " points"
    return f"{100 * value:g}{unit}"


def percent(share: float) -> str:
    """Formats a share with one decimal, or up to three if fewer would round it to 0% or 100%."""
    for digits in (1, 2, 3):
        if round(100 * abs(share), digits) not in (0, 100):
            return f"{100 * share:,.{digits}f}%"
    return f"{100 * share:,.1f}%"


def _describe_change(check: Check, gain: float | None) -> str:
    if gain is None:
        return "any amount higher"
    if abs(gain) < 5e-6:
        return "unchanged"
    size = percent(abs(gain))
    if not check.is_cost:
        size = size.replace("%", " points")
    direction = "lower" if gain * check.sign < 0 else "higher"
    return f"{size} {direction}"

"""Says why a candidate got its verdict: in a few words, in one short sentence, and in detail."""

import re
from dataclasses import dataclass

from runner.analysis.verdict import CheckResult
from runner.report import phrases
from runner.report.candidate import Candidate
from runner.report.document import Ruling
from runner.report.phrases import join_words, plural, sentence

# The report says these once for the whole run, or in words of its own.
_SAID_ELSEWHERE = ("simulated", "proxy", "money", "all_tokens", "not_a_win")
_FURTHER_WORDS = {
    "fallback": " That is what the baseline spends, since the agent would have to go on looking."
}
_CELL_PROBLEMS = {
    "unavailable": ("not available", "is not available here"),
    "not_applicable": ("does not apply", "does not apply to this task and corpus"),
}


@dataclass(frozen=True)
class Explanation:
    # A few words, for a cell of the grid.
    label: str
    # What follows `It` or the candidate's name, such as `uses 20.0% more tokens`.
    predicate: str
    detail: str


def explain(candidate: Candidate) -> Explanation:
    if candidate.outcome == "not_comparable":
        return _not_comparable(candidate)
    if candidate.outcome == "quality_loss":
        return _quality_loss(candidate)
    if candidate.outcome == "no_gain":
        return _no_gain(candidate)
    return _win(candidate) if candidate.outcome == "win" else _inconclusive(candidate)


def ruling(candidate: Candidate) -> Ruling:
    explanation = explain(candidate)
    caveats = [caveat for caveat in candidate.verdict.caveats or () if caveat.kind not in _SAID_ELSEWHERE]
    remarks = [sentence(caveat.text) + _FURTHER_WORDS.get(caveat.kind, "") for caveat in caveats]
    return Ruling(
        anchor=candidate.anchor,
        subject=f"{candidate.names.title} against {candidate.baseline_names.title}",
        verdict=candidate.shown_outcome,
        summary=f"It {explanation.predicate}.",
        detail=explanation.detail,
        remarks=remarks,
    )


def cost_change(candidate: Candidate) -> str | None:
    """The change in money, or else in tokens, such as `costs 12.0% less`."""
    if candidate.dollars:
        before, after = candidate.dollars
        return phrases.change(candidate.report.metrics["cost_usd"], 1 - after / before)
    saving = candidate.verdict.saving
    return None if saving is None else phrases.change(candidate.saving_metric, saving)


def assurance(candidate: Candidate) -> str:
    """What a win guarantees, as a clause."""
    primary = candidate.primary
    metric = candidate.metric(primary)
    text = f"the gain is at least {phrases.size(metric, primary.low or 0)}"
    qualities = [gate for gate in candidate.gates if not candidate.metric(gate).is_cost]
    if not qualities:
        return text
    gate = min(qualities, key=lambda check: check.low or 0)
    if (gate.low or 0) >= 0:
        return f"{text} and no checked quality is worse"
    gate_metric = candidate.metric(gate)
    loss = phrases.size(gate_metric, gate.low or 0)
    direction = "loss" if gate_metric.is_quality else "rise"
    return f"{text} and any {direction} in {phrases.quantity(gate_metric)} is at most {loss}"


def _change(candidate: Candidate, check: CheckResult) -> str:
    return phrases.change(candidate.metric(check), check.gain)


def _label(candidate: Candidate, check: CheckResult) -> str:
    return phrases.short_change(candidate.metric(check), check.gain)


def _requirement(candidate: Candidate, check: CheckResult) -> str:
    limit = phrases.limit(candidate.metric(check), check.threshold)
    if check.role == "money":
        return "it must not cost more"
    if check.role == "gate":
        return f"a loss of {limit} is allowed"
    return f"a gain of {limit} is required" if check.threshold else "some gain is required"


def _with_cost(candidate: Candidate) -> str:
    """The change in the primary metric, and in the cost if that is something else."""
    changes = [_change(candidate, candidate.primary), cost_change(candidate)]
    return join_words(filter(None, changes))


def _win(candidate: Candidate) -> Explanation:
    label = _label(candidate, candidate.primary)
    if candidate.wins_at_a_higher_price:
        return Explanation(
            f"but {cost_change(candidate)}",
            f"{_change(candidate, candidate.primary)}, but {cost_change(candidate)}",
            "The rules that judged this run did not count money, and today's would give it no win.",
        )
    predicate = _with_cost(candidate)
    if candidate.metric(candidate.primary).is_cost:
        predicate += ", and loses no more quality than is allowed"
    detail = f"On {candidate.sample}, {assurance(candidate)}; {_requirement(candidate, candidate.primary)}."
    return Explanation(label, predicate, detail)


def _quality_loss(candidate: Candidate) -> Explanation:
    worst, *others = [check for check in candidate.gates if check.outcome == "missed"]
    loss = phrases.size(candidate.metric(worst), worst.high or 0)
    detail = f"The loss is at least {loss}, where {phrases.limit(candidate.metric(worst), worst.threshold)}"
    detail += " would be allowed"
    _, *also = dict.fromkeys(phrases.quantity(candidate.metric(check)) for check in (worst, *others))
    if also:
        detail += f"; it also fails on {join_words(also)}"
    return Explanation(_label(candidate, worst), _change(candidate, worst), f"{detail}.")


def _no_gain(candidate: Candidate) -> Explanation:
    primary = candidate.primary
    missed = [check for check in candidate.checks if check.outcome == "missed"]
    if candidate.arm["adopted"] == 0:
        is_agent = candidate.report.run.is_compare
        predicate = "never called the tool under test" if is_agent else "was never called by the agent"
        return Explanation("never called", predicate, "So no difference is the tool's doing.")
    check = missed[-1]
    if check is not primary:
        link = "but" if primary.gain > 0 else "and"
        detail = f"It {_change(candidate, primary)}, {link} {_requirement(candidate, check)}."
        return Explanation(_label(candidate, check), _change(candidate, check), detail)
    predicate = _change(candidate, primary)
    if primary.gain == 0:
        return Explanation(_label(candidate, primary), predicate, sentence(_requirement(candidate, primary)))
    if primary.gain > 0:
        predicate += ", which is too little"
    at_best = phrases.change(candidate.metric(primary), primary.high or 0)
    detail = f"At best it {at_best}, and {_requirement(candidate, primary)}."
    return Explanation(_label(candidate, primary), predicate, detail)


def _inconclusive(candidate: Candidate) -> Explanation:
    primary = candidate.primary
    if obstacle := candidate.verdict.caveat("not_a_win"):
        predicate = (
            f"{_change(candidate, primary)}, but that may come from tasks that were missed or given up"
        )
        return Explanation("may come from missed tasks", predicate, sentence(obstacle))
    open_checks = [check for check in candidate.checks if check.outcome == "open"]
    clusters = plural(candidate.names.cluster)
    needed = candidate.sample_needed
    advice = f"about {needed} would settle it" if needed else "no practical sample would settle it"
    if any(map(candidate.has_too_few, open_checks)):
        changes = [
            cost_change(candidate) or _change(candidate, primary),
            _change(candidate, candidate.worst_quality),
        ]
        return Explanation(
            f"too few {clusters} to tell",
            f"{join_words(changes)}, but there are too few {clusters} to tell",
            f"It ran on {candidate.sample}.",
        )

    # A gate that is open matters more than a gain that is, if its estimate is already past the margin.
    open_gates = sorted((check for check in open_checks if check is not primary), key=lambda gate: gate.gain)
    is_past_margin = open_gates and open_gates[0].gain < open_gates[0].threshold
    check = open_gates[0] if is_past_margin or primary.outcome != "open" else primary
    metric = candidate.metric(check)
    predicate = _change(candidate, primary)
    if check is not primary and check.gain < 0:
        predicate += f", {'but' if primary.gain > 0 else 'and'} {_change(candidate, check)} on this sample"
    elif check is not primary:
        predicate += f", but a loss in {phrases.quantity(metric)} is not ruled out"
    elif primary.gain <= 0:
        predicate += ", though a gain is not ruled out"
    elif primary.threshold:
        predicate += f", but a gain of {phrases.limit(metric, primary.threshold)} is not shown"
    else:
        predicate += ", which could be chance"
    bounds = [phrases.signed(metric, bound or 0) for bound in (check.low, check.high)]
    low, high = bounds if metric.direction == "higher" else reversed(bounds)
    detail = f"The change in {phrases.quantity(metric)} lies between {low} and {high}"
    return Explanation(
        _label(candidate, primary), predicate, f"{detail}, and {_requirement(candidate, check)}; {advice}."
    )


def _not_comparable(candidate: Candidate) -> Explanation:
    arm = candidate.arm
    baseline = candidate.baseline_arm
    if arm["broken"]:
        return Explanation("broken set-up", "has a broken set-up", _cause(arm["broken"]))
    if baseline["broken"]:
        detail = _cause(baseline["broken"])
        return Explanation("broken baseline", "has a baseline whose set-up is broken", detail)
    if arm["status"] != "ok":
        label, predicate = _CELL_PROBLEMS.get(arm["status"], ("did not finish", "did not finish"))
        return Explanation(label, predicate, _cell_reason(candidate, arm["point"]))
    if baseline["status"] != "ok":
        detail = _cell_reason(candidate, baseline["point"])
        return Explanation("no baseline", "has a baseline that did not finish", detail)
    if (baseline["unsupported"] or 0) > (arm["unsupported"] or 0):
        items = phrases.count(arm["items"], candidate.names.item)
        predicate = f"has a baseline that does not support {baseline['unsupported']:,.0f} of the {items}"
        return Explanation("baseline lacks support", predicate, "Choose a baseline that answers them all.")
    if (arm["unsupported"] or 0) > (baseline["unsupported"] or 0):
        items = phrases.count(arm["items"], candidate.names.item)
        predicate = f"does not support {arm['unsupported']:,.0f} of the {items}"
        return Explanation(
            "supports only some items", predicate, "A verdict on the rest would let it skip hard ones."
        )
    detail = re.sub(r"\w+_\w+", lambda match: _plain_metric(candidate, match[0]), candidate.verdict.reason)
    predicate = f"cannot be fairly compared with {candidate.baseline_names.title}"
    return Explanation("not a fair test", predicate, _cause(detail))


def _cell_reason(candidate: Candidate, point: int) -> str:
    cell = next(cell for cell in candidate.report.cells if cell["point"] == point and cell["status"] != "ok")
    return _cause(cell["reason"])


def _cause(text: str) -> str:
    return f"The cause: {text.removesuffix('.')}."


def _plain_metric(candidate: Candidate, word: str) -> str:
    try:
        return phrases.quantity(candidate.report.gated_metric(word, candidate.verdict.baseline_point))
    except KeyError:
        return word

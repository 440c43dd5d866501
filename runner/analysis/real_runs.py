"""Pairs two arms of `compare`, which need not have run the same tasks or have a cost for each.

The figures are what the arms spent on the tasks that both ran. Leaving tasks out, or giving up on them,
could flatter a candidate, so a win must also pass a stricter gate that charges for those.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from runner.analysis.gate import Gate, NotComparable, build_gate
from runner.analysis.gate_metrics import ANSWERED
from runner.analysis.points import PointScores
from runner.analysis.reasons import describe_saving, percent
from runner.analysis.verdict import Caveat
from runner.evaluation.metric import Metric
from runner.store.run_record import RunRecord

_COST = "cost_usd"
# A missing cost is taken to save nothing. With more of them than this, that would decide the verdict.
_MAX_SHARE_WITHOUT_COST = 0.1


@dataclass(frozen=True)
class SharedTasks:
    baseline: PointScores
    candidate: PointScores
    gate: Gate
    caveats: Sequence[Caveat]


def pair_real_runs(
    baseline: PointScores, candidate: PointScores, run: RunRecord, metrics: Mapping[str, Metric]
) -> SharedTasks:
    _check_costs_are_alike(baseline, candidate)
    # Both arms' tasks are stored in the same order.
    was_run = np.isin(baseline.items, candidate.items)
    if not was_run.any():
        raise NotComparable("it ran none of the baseline's tasks")
    before = baseline.select_items(was_run)
    after = candidate.select_items(np.isin(candidate.items, baseline.items))
    for role, point in (("it", after), ("the baseline", before)):
        count = int((np.isnan(point.scores[_COST]) & (point.scores["gave_up"] < 1)).sum())
        # A task with a cost for only some of its repeats counts in part.
        count = max(count, round(float(np.nansum(point.scores["without_cost"]))))
        if count > max(1, _MAX_SHARE_WITHOUT_COST * len(point.items)):
            raise NotComparable(
                f"{role} has no cost for {count:,} of {len(point.items):,} tasks, crashes aside"
            )
    caveats = list(_caveats(baseline, candidate, before, after))

    priced_before = _with_missing_costs(before, after)
    priced_after = _with_missing_costs(after, before)
    gate = build_gate(
        priced_before.scores, priced_after.scores, after.clusters, run.rules, after.scorecard, metrics, _COST
    )
    ignores_unpaired = json.loads(candidate.cells[0]["task_config"])["ignore_unpaired"]
    stricter = _stricter_gate(before if ignores_unpaired else baseline, after, run, metrics)
    return SharedTasks(priced_before, priced_after, replace(gate, stricter=stricter), caveats)


def _check_costs_are_alike(baseline: PointScores, candidate: PointScores) -> None:
    before, after = (json.loads(point.cells[0]["config"])["basis"] for point in (baseline, candidate))
    if before != after and {before, after} != {"billed", "reported"}:
        raise NotComparable(f"its costs are {after} and the baseline's are {before}")


def _with_missing_costs(point: PointScores, other: PointScores) -> PointScores:
    """Where only the other arm has a cost, such as dollars or steps, the two are taken to be equal."""
    filled = {
        name: np.where(np.isnan(values), other.scores[name], values)
        for name, values in point.scores.items()
        if name == _COST or (name in ("steps", "logged_tokens") and not np.isnan(values).all())
    }
    return replace(point, scores={**point.scores, **filled})


def _stricter_gate(
    baseline: PointScores, candidate: PointScores, run: RunRecord, metrics: Mapping[str, Metric]
) -> Gate:
    """A task that the candidate lacks is a failure, and failures are charged as they are for a live agent."""
    was_run = np.isin(baseline.items, candidate.items)
    scores = {name: values.copy() for name, values in baseline.scores.items()}
    scores["success"][:] = 0
    scores["gave_up"][:] = 1
    scores[_COST][:] = np.nan
    for name, values in candidate.scores.items():
        scores[name][was_run] = values
    # The gate adds the baseline's cost to that of a run that gave up.
    is_free = np.isnan(scores[_COST]) & ~np.isnan(baseline.scores[_COST]) & (scores["gave_up"] == 1)
    scores[_COST][is_free] = 0
    whole = replace(baseline, scores=scores)

    # The baseline's crashes would hide a loss of success on the other tasks.
    has_finished = baseline.scores[ANSWERED] == 1
    if not has_finished.any():
        raise NotComparable("every run of the baseline ended in an error")
    before, after = (
        _with_missing_costs(point, other).select_items(has_finished)
        for point, other in ((baseline, whole), (whole, baseline))
    )
    return build_gate(
        {**before.scores, "coverage": 1 - before.scores["gave_up"]},
        {**after.scores, "coverage": 1 - after.scores["gave_up"]},
        before.clusters,
        run.rules,
        replace(before.scorecard, money=None, cost=_COST),
        metrics,
        _COST,
    )


def _caveats(
    baseline: PointScores, candidate: PointScores, before: PointScores, after: PointScores
) -> Iterator[Caveat]:
    paired = len(after.items)
    counts = [
        f"{len(point.items) - paired:,} that only {role} ran"
        for role, point in (("the baseline", baseline), ("it", candidate))
        if len(point.items) > paired
    ]
    if counts:
        yield Caveat("unpaired", f"unpaired tasks are left out: {', and '.join(counts)}")
    if unknown := int((np.isnan(before.scores[_COST]) | np.isnan(after.scores[_COST])).sum()):
        yield Caveat("no_cost", f"tasks where an arm has no cost ({unknown:,}) are taken to save nothing")
    if fewer := int((after.scores["runs"] < before.scores["runs"]).sum()):
        yield Caveat(
            "fewer_runs",
            f"on some tasks ({fewer:,}) it has fewer runs than the baseline,"
            " which flatters it if the missing ones failed",
        )
    own, baselines = (float(point.scores["gave_up"].mean()) for point in (after, before))
    if own > baselines:
        yield Caveat(
            "gave_up",
            f"it crashed or gave up on {percent(own)} of the tasks, and the baseline on {percent(baselines)}",
        )


def why_not_a_win(gate: Gate, alpha: float) -> Caveat | None:
    """Explains a verdict that would be a win but for the stricter gate."""
    if gate.stricter is None or gate.verdict(alpha) == "win":
        return None
    if replace(gate, stricter=None).verdict(alpha) != "win":
        return None
    checks = {check.metric.name: check for check in (gate.stricter.primary, *gate.stricter.gates)}
    changes = [describe_saving(checks[_COST].gain, "usd")] if _COST in checks else []
    if "success" in checks:
        changes.append(f"a change in success of {100 * checks['success'].gain:+.1f} points")
    return Caveat(
        "not_a_win",
        "it passes on what was spent, but not once missing tasks count as failures, failures are charged"
        f" what the baseline spent, and the baseline's crashes are left out ({' and '.join(changes)})",
    )

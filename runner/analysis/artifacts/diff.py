"""Checks one run against another for regressions.

It compares deterministic means against tolerances. It uses no statistical test, and ignores timings.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.analysis.database import only_run
from runner.errors import InputError, unknown
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN, with_built_ins
from runner.io.duck import Connection, records
from runner.targets import with_current_names

# Built-in metrics that are compared in addition to the quality metrics.
_OTHER_COMPARED_METRICS = (
    "stale",
    "revoked",
    "context_tokens",
    "first_request_tokens",
    "est_tokens",
    "last_turn_tokens",
)
# Counts of items, where more is worse. Their tolerances are shares of the items.
_ITEM_COUNTS = ("errors", "unsupported")
# For a share the tolerance is absolute, and for a cost it is a share of the earlier value.
_SHARE_TOLERANCE = 0.005
_COST_TOLERANCE = 0.02
# The last bits of a floating-point sum depend on the order of its terms.
_ROUNDING_ERROR = 1e-9
_MUST_MATCH = {"corpus_digest": "corpora", "items_digest": "items", "tokenizer_digest": "tokenizers"}

Arm = dict[str, Any]


@dataclass(frozen=True)
class Change:
    arm: str
    metric: str
    before: float | str | None
    after: float | str | None
    is_regression: bool


@dataclass(frozen=True)
class Delta:
    compared: int
    changes: Sequence[Change]
    # Arms that were compared although their overrides differ.
    renamed: Sequence[tuple[str, str]]
    metrics: Mapping[str, Metric]
    tolerances: Mapping[str, float]
    # Says so if the two runs were scored by different versions.
    scoring_note: str | None = None

    @property
    def regressions(self) -> int:
        return sum(change.is_regression for change in self.changes)


def _parse_tolerances(
    arguments: Sequence[str], metrics: Mapping[str, Metric], more: Sequence[str]
) -> dict[str, float]:
    """Accepts `evidence=0.01` for one metric, `quality=0.01` for every quality, or a bare number for all."""
    qualities = [name for name, metric in metrics.items() if metric.is_quality]
    custom = [
        name
        for name, metric in metrics.items()
        if name not in BUILT_IN and metric.can_be_gated and metric.unit != "ms"
    ]
    tolerances = {
        name: _COST_TOLERANCE if metrics[name].is_cost else _SHARE_TOLERANCE
        for name in (*qualities, *_OTHER_COMPARED_METRICS, *more, *custom)
    }
    tolerances |= dict.fromkeys(_ITEM_COUNTS, 0.0)
    groups = {"": [*tolerances], "quality": qualities}
    # Apply the least specific arguments first, so that the most specific wins whatever their order.
    for argument in sorted(arguments, key=lambda text: ("=" in text, not text.startswith("quality="))):
        name, _, text = argument.rpartition("=")
        if name not in groups and name not in tolerances:
            raise InputError(unknown("metric", name, [*tolerances, "quality"]))
        try:
            value = float(text.removesuffix("%"))
        except ValueError:
            value = -1
        if text.endswith("%"):
            value /= 100
        # Written this way so that NaN is rejected too.
        if not value >= 0:
            raise InputError(f"--tolerance {argument}: expected METRIC=NUMBER, with a number of 0 or more")
        tolerances |= dict.fromkeys(groups.get(name, [name]), value)
    return tolerances


def compare(first: Connection, second: Connection, tolerance_arguments: Sequence[str] = ()) -> Delta:
    metrics = with_built_ins([*only_run(first).metrics, *only_run(second).metrics])
    # Real runs keep the dollars that they were stored with. Any other run's follow today's prices.
    has_stored_costs = only_run(first).is_compare and only_run(second).is_compare
    tolerances = _parse_tolerances(tolerance_arguments, metrics, ["cost_usd"] if has_stored_costs else [])
    before = _read_arms(first)
    after = _read_arms(second)
    pairs = _pair_arms(before, after)
    for old, new in pairs:
        # A pair is reported under the new arm's name, so that name is marked if either arm is simulated.
        if old["simulated"]:
            _mark_simulated(new)
    for arm in (*before, *after):
        if arm["simulated"]:
            _mark_simulated(arm)
    scoring_note = _scoring_note(first, second)
    also = f". {scoring_note}" if scoring_note else ""
    if not pairs:
        raise InputError(
            f"no arm in common: A has {_join_names(before)}, and B has {_join_names(after)}{also}"
        )

    changes: list[Change] = []
    for old, new in pairs:
        for column, description in _MUST_MATCH.items():
            if old[column] and new[column] and old[column] != new[column]:
                raise InputError(
                    f"cannot compare {new['name']!r}: A and B used different {description}{also}"
                )
        changes += _arm_changes(old, new, tolerances, metrics)
    for arm in before:
        if not any(arm is old for old, _ in pairs):
            changes.append(Change(arm["name"], "status", arm["status"], "absent", is_regression=True))
    for arm in after:
        if not any(arm is new for _, new in pairs):
            has_failed = arm["status"] == "failed"
            changes.append(Change(arm["name"], "status", "absent", arm["status"], is_regression=has_failed))
    renamed = [(old["label"], new["label"]) for old, new in pairs if old["label"] != new["label"]]
    return Delta(len(pairs), changes, renamed, metrics, tolerances, scoring_note)


def _scoring_note(first: Connection, second: Connection) -> str | None:
    query = "SELECT DISTINCT scoring_version FROM cells WHERE scoring_version IS NOT NULL ORDER BY 1"
    before, after = (
        " and ".join(str(row["scoring_version"]) for row in records(connection, query))
        for connection in (first, second)
    )
    if not before or not after or before == after:
        return None
    return (
        f"A has scoring version {before} and B has scoring version {after}, so the gold and the scores can"
        " differ although no arm changed. Run both with one release of ctxbench to compare the arms alone."
    )


def _mark_simulated(arm: Arm) -> None:
    if not arm["name"].endswith("(simulated)"):
        arm["name"] += " (simulated)"


def _join_names(arms: Sequence[Arm]) -> str:
    return "; ".join(arm["name"] for arm in arms)


def _read_arms(connection: Connection) -> list[Arm]:
    arms = records(connection, "FROM arms")
    for arm in arms:
        # A class that has moved between two releases is still the same arm.
        arm["config"] = with_current_names(json.loads(arm["config"] or "null"))
    return arms


def _pair_arms(before: Sequence[Arm], after: Sequence[Arm]) -> list[tuple[Arm, Arm]]:
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    pairs = []
    unpaired_old = list(before)
    unpaired_new = list(after)
    # Tries the strictest match first. A match counts only if it is unique on both sides.
    for columns in (("arm", "config", "corpus_digest", "items_digest"), ("label",), ("name",)):
        for arm in list(unpaired_old):
            old_matches = _matching_arms(unpaired_old, arm, columns)
            new_matches = _matching_arms(unpaired_new, arm, columns)
            if len(old_matches) == len(new_matches) == 1:
                pairs.append((arm, new_matches[0]))
                unpaired_old.remove(arm)
                unpaired_new.remove(new_matches[0])
    return sorted(pairs, key=lambda pair: pair[1]["point"])


def _matching_arms(arms: Sequence[Arm], target: Arm, columns: Sequence[str]) -> list[Arm]:
    return [arm for arm in arms if all(arm[column] == target[column] for column in columns)]


def _arm_changes(
    old: Arm, new: Arm, tolerances: Mapping[str, float], metrics: Mapping[str, Metric]
) -> Iterator[Change]:
    if old["status"] != "ok" or new["status"] != "ok":
        is_regression = old["status"] in ("ok", "damaged") or new["status"] in ("failed", "damaged")
        yield Change(new["name"], "status", old["status"], new["status"], is_regression)
        return
    for metric, tolerance in tolerances.items():
        before = old.get(metric)
        after = new.get(metric)
        if before is None or after is None:
            if before != after:
                yield Change(new["name"], metric, before, after, is_regression=after is None)
        elif abs(after - before) > _ROUNDING_ERROR:
            worse_by = after - before
            allowed = tolerance
            if metric in _ITEM_COUNTS:
                allowed = tolerance * new["items"]
            elif metrics[metric].is_cost:
                allowed = tolerance * before
            elif not metrics[metric].is_fault:
                worse_by = before - after
            is_regression = worse_by > allowed + _ROUNDING_ERROR
            yield Change(new["name"], metric, before, after, is_regression)

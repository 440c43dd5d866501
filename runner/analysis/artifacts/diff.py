"""A regression check: deterministic means, compared exactly against tolerances. No inference, no timing."""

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

# Built-in metrics that are compared beside the qualities.
_COMPARED = ("stale", "revoked", "context_tokens", "first_request_tokens", "est_tokens", "last_turn_tokens")
# Counts of items, where more is worse. Their tolerances are shares of the items.
_ITEM_COUNTS = ("errors", "unsupported")
# For a share the tolerance is absolute, and for a cost it is a share of the earlier value.
_SHARE_TOLERANCE = 0.005
_COST_TOLERANCE = 0.02
# Sums of floats differ in their last bits with the order of adding.
_NOISE = 1e-9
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

    @property
    def regressions(self) -> int:
        return sum(change.is_regression for change in self.changes)


def _tolerances(arguments: Sequence[str], metrics: Mapping[str, Metric]) -> dict[str, float]:
    """`evidence=0.01`; `quality=0.01` for every quality; a bare number for everything."""
    qualities = [name for name, metric in metrics.items() if metric.is_quality]
    own = [
        name
        for name, metric in metrics.items()
        if name not in BUILT_IN and metric.can_be_gated and metric.unit != "ms"
    ]
    tolerances = {
        name: _COST_TOLERANCE if metrics[name].is_cost else _SHARE_TOLERANCE
        for name in (*qualities, *_COMPARED, *own)
    }
    tolerances |= dict.fromkeys(_ITEM_COUNTS, 0.0)
    groups = {"": [*tolerances], "quality": qualities}
    # The more specific wins, whatever the order.
    for argument in sorted(arguments, key=lambda text: ("=" in text, not text.startswith("quality="))):
        name, _, text = argument.rpartition("=")
        if name not in groups and name not in tolerances:
            raise InputError(unknown("metric", name, [*tolerances, "quality"]))
        try:
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = -1
        if not value >= 0:
            raise InputError(f"--tolerance {argument}: expected METRIC=NUMBER, with a number of 0 or more")
        tolerances |= dict.fromkeys(groups.get(name, [name]), value)
    return tolerances


def compare(first: Connection, second: Connection, tolerance_arguments: Sequence[str] = ()) -> Delta:
    metrics = with_built_ins([*only_run(first).metrics, *only_run(second).metrics])
    tolerances = _tolerances(tolerance_arguments, metrics)
    before, after = _read_arms(first), _read_arms(second)
    pairs = _pairs(before, after)
    for sides in (*pairs, *([arm] for arm in (*before, *after))):
        if any(arm["simulated"] for arm in sides) and not sides[-1]["name"].endswith("(simulated)"):
            sides[-1]["name"] += " (simulated)"
    if not pairs:
        names = ("; ".join(arm["name"] for arm in arms) for arms in (before, after))
        raise InputError("no arm in common: A has {}, and B has {}".format(*names))
    changes: list[Change] = []
    for old, new in pairs:
        for column, plural in _MUST_MATCH.items():
            if old[column] and new[column] and old[column] != new[column]:
                raise InputError(f"cannot compare {new['name']!r}: A and B used different {plural}")
        changes += _changes(old, new, tolerances, metrics)
    changes += [
        Change(a["name"], "status", a["status"], "absent", True)
        for a in before
        if all(a is not p[0] for p in pairs)
    ]
    changes += [
        Change(a["name"], "status", "absent", a["status"], a["status"] == "failed")
        for a in after
        if all(a is not p[1] for p in pairs)
    ]
    renamed = [(old["label"], new["label"]) for old, new in pairs if old["label"] != new["label"]]
    return Delta(len(pairs), changes, renamed, metrics, tolerances)


def _read_arms(connection: Connection) -> list[Arm]:
    arms = records(connection, "FROM arms")
    for arm in arms:
        # A class that has moved between two releases is still the same arm.
        arm["config"] = with_current_names(json.loads(arm["config"] or "null"))
    return arms


def _pairs(before: Sequence[Arm], after: Sequence[Arm]) -> list[tuple[Arm, Arm]]:
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    pairs, old, new = [], list(before), list(after)
    # From the strictest likeness to the loosest. Each counts only where it is unambiguous.
    for columns in (("arm", "config", "corpus_digest", "items_digest"), ("label",), ("name",)):
        for arm in list(old):
            peers, twins = ([a for a in side if all(a[c] == arm[c] for c in columns)] for side in (old, new))
            if len(peers) == len(twins) == 1:
                pairs.append((arm, twins[0]))
                old.remove(arm)
                new.remove(twins[0])
    return sorted(pairs, key=lambda pair: pair[1]["point"])


def _changes(
    old: Arm, new: Arm, tolerances: Mapping[str, float], metrics: Mapping[str, Metric]
) -> Iterator[Change]:
    if (old["status"], new["status"]) != ("ok", "ok"):
        is_regression = (
            old["status"] == "ok" or new["status"] in ("failed", "damaged") or old["status"] == "damaged"
        )
        yield Change(new["name"], "status", old["status"], new["status"], is_regression)
        return
    for metric, tolerance in tolerances.items():
        before, after = old.get(metric), new.get(metric)
        if before is None or after is None:
            if before != after:
                yield Change(new["name"], metric, before, after, after is None)
        elif abs(after - before) > _NOISE:
            if metric in _ITEM_COUNTS:
                worse_by, allowed = after - before, tolerance * new["items"]
            elif metrics[metric].is_cost:
                worse_by, allowed = after - before, tolerance * before
            elif metrics[metric].is_fault:
                worse_by, allowed = after - before, tolerance
            else:
                worse_by, allowed = before - after, tolerance
            yield Change(new["name"], metric, before, after, worse_by > allowed + _NOISE)

"""A regression check: deterministic means, compared exactly against tolerances. No inference, no timing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.errors import InputError, unknown
from runner.evaluation.rules import QUALITIES
from runner.io.duck import Connection, records

TOKENS = "context_tokens"
# Their tolerances are shares of what they were.
RELATIVE = (TOKENS, "first_request_tokens", "est_tokens", "last_turn_tokens")
# Shares of the items, where more is worse.
_FAULTS = ("errors", "unsupported")
DEFAULT_TOLERANCES = {
    **dict.fromkeys((*QUALITIES, "stale", "revoked"), 0.005),
    **dict.fromkeys(RELATIVE, 0.02),
    **dict.fromkeys(_FAULTS, 0.0),
}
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

    @property
    def regressions(self) -> int:
        return sum(change.is_regression for change in self.changes)


def read_tolerances(arguments: Sequence[str]) -> dict[str, float]:
    """`evidence=0.01`; `quality=0.01` for every quality; a bare number for everything."""
    tolerances = dict(DEFAULT_TOLERANCES)
    groups: dict[str, Sequence[str]] = {"": [*tolerances], "quality": QUALITIES}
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


def compare(first: Connection, second: Connection, tolerances: Mapping[str, float]) -> Delta:
    before, after = (records(connection, "FROM arms") for connection in (first, second))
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
        changes += _changes(old, new, tolerances)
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
    return Delta(len(pairs), changes, renamed)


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


def _changes(old: Arm, new: Arm, tolerances: Mapping[str, float]) -> Iterator[Change]:
    if (old["status"], new["status"]) != ("ok", "ok"):
        is_regression = (
            old["status"] == "ok" or new["status"] in ("failed", "damaged") or old["status"] == "damaged"
        )
        yield Change(new["name"], "status", old["status"], new["status"], is_regression)
        return
    for metric, tolerance in tolerances.items():
        before, after = old[metric], new[metric]
        if before is None or after is None:
            if before != after:
                yield Change(new["name"], metric, before, after, after is None)
        elif abs(after - before) > _NOISE:
            worse_by = before - after if metric in QUALITIES else after - before
            allowed = tolerance * (before if metric in RELATIVE else new["items"] if metric in _FAULTS else 1)
            yield Change(new["name"], metric, before, after, worse_by > allowed + _NOISE)

"""A log's requests added up: for the whole file, or turn by turn beside another's."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from runner.models.metering.ledger import PURPOSES, total_tokens
from runner.models.prices import find_rate
from runner.trajectories.usage_logs import BilledRequest, UsageLog

log = logging.getLogger(__name__)

Row = dict[str, Any]
Prices = Mapping[str, Any]


def file_totals(name: str, found: UsageLog, prices: Prices) -> Row:
    usages = [request.usage for request in found.requests if request.usage]
    # Tokens that nobody reported are unknown, and not 0.
    is_known = bool(usages or not found.requests)
    kinds = ("input", "cache_read", "cache_write", "output")
    return {
        "file": name,
        "requests": len(found.requests),
        **{
            f"{k}_tokens": sum(getattr(usage, k) or 0 for usage in usages) if is_known else None
            for k in kinds
        },
        "cost_usd": _money(found.requests, prices),
        "without_usage": sum(total_tokens(request.usage) is None for request in found.requests),
        "format": ", ".join(found.formats + ["simulated"] * any(r.is_simulated for r in found.requests)),
    }


def warn_of_gaps(name: str, found: UsageLog, prices: Prices) -> None:
    known = [request for request in found.requests if total_tokens(request.usage) is not None]
    if missing := len(found.requests) - len(known):
        outcome = "the totals are the least that was billed" if known else "nothing is known of the bill"
        log.warning("%s: %d of %d requests have no usage, so %s", name, missing, len(found.requests), outcome)
    if unpriced := {
        next(filter(None, r.models), "an unnamed model") for r in known if _cost(r, prices) is None
    }:
        log.warning("%s: no price for %s; --prices gives one", name, ", ".join(sorted(unpriced)))


def _cost(request: BilledRequest, prices: Prices) -> float | None:
    if request.usage is None or total_tokens(request.usage) == 0:
        return 0.0 if request.usage else None
    rate = find_rate(request.models, prices, request.usage.prompt, request.when)
    return rate.cost(request.usage) if rate else None


def _money(requests: Sequence[BilledRequest], prices: Prices) -> float | None:
    costs = [_cost(request, prices) for request in requests if total_tokens(request.usage) is not None]
    return None if None in costs or (requests and not costs) else round(math.fsum(filter(None, costs)), 10)


def side_by_side(first: UsageLog, second: UsageLog, prices: Prices) -> list[Row]:
    """Turns are matched by label where the logs share any, and otherwise by order. Totals follow."""
    a, b = _turns(first), _turns(second)
    labels = [(n, n) for n in {**a, **b}] if a.keys() & b.keys() else list(zip_longest(a, b, fillvalue=""))
    rows = []
    for in_a, in_b in labels:
        sides = {"a": [a[in_a]] if in_a in a else [], "b": [b[in_b]] if in_b in b else []}
        rows.append(_row(" / ".join(dict.fromkeys(filter(None, (in_a, in_b)))), sides, prices))
    whole = _row("all", {"a": [*a.values()], "b": [*b.values()]}, prices)
    change = {"turn": "change %", "pairing": "unpaired"} | {
        f"b_{name[2:]}": round(100 * (after / before - 1), 2)
        for name, before in whole.items()
        if name.startswith("a_") and before and (after := whole[f"b_{name[2:]}"]) is not None
    }
    return [*rows, whole, dict.fromkeys(whole) | change]


def _turns(found: UsageLog) -> dict[str, list[BilledRequest]]:
    turns = defaultdict(list)
    for request in found.requests:
        turns[request.turn].append(request)
    return dict(turns)


def _row(label: str, sides: Mapping[str, Sequence[Sequence[BilledRequest]]], prices: Prices) -> Row:
    figures = {side: _figures(turns, prices) for side, turns in sides.items()}
    paired = {f"{s}_{name}": figures[s][name] if sides[s] else None for name in figures["a"] for s in sides}
    return {"turn": label, **paired, "pairing": "unpaired"}


def _figures(turns: Sequence[Sequence[BilledRequest]], prices: Prices) -> Row:
    requests = [request for turn in turns for request in turn]

    def tokens(*purposes: str) -> int | None:
        counts = [total_tokens(request.usage) for request in requests if request.purpose in purposes]
        return None if None in counts else sum(filter(None, counts))

    # A request that was cancelled before it was read says nothing of the prompt's size.
    mains = (
        [r.usage for r in turn if r.purpose == "main" and (not r.usage or r.usage.prompt)] for turn in turns
    )
    firsts = [usages[0] for usages in mains if usages]
    return {
        "first_request": None if None in firsts else sum(usage.prompt for usage in firsts if usage) or None,
        "requests": sum(request.purpose == "main" for request in requests),
        "main": tokens("main"),
        "extract": tokens("extract"),
        "embed": tokens("embed"),
        "all": tokens(*PURPOSES),
        "usd": None if tokens(*PURPOSES) is None else _money(requests, prices),
    }

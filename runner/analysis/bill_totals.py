"""Adds up the requests in usage logs: one total for a file, or two files compared turn by turn."""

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
# The requests of each turn.
_Turns = Sequence[Sequence[BilledRequest]]


def file_totals(name: str, usage_log: UsageLog, prices: Prices) -> Row:
    requests = usage_log.requests
    usages = [request.usage for request in requests if request.usage]
    row: Row = {"file": name, "requests": len(requests)}
    for kind in ("input", "cache_read", "cache_write", "output"):
        if requests and not usages:
            # If no request reports its usage, the count is unknown rather than 0.
            row[f"{kind}_tokens"] = None
        else:
            row[f"{kind}_tokens"] = sum(getattr(usage, kind) or 0 for usage in usages)
    formats = list(usage_log.formats)
    if any(request.is_simulated for request in requests):
        formats.append("simulated")
    row["cost_usd"] = _total_cost(requests, prices)
    row["without_usage"] = len(requests) - len(_with_usage(requests))
    row["format"] = ", ".join(formats)
    return row


def warn_of_gaps(name: str, usage_log: UsageLog, prices: Prices) -> None:
    """Warns about requests that have no usage, and models that have no price."""
    request_count = len(usage_log.requests)
    with_usage = _with_usage(usage_log.requests)
    missing_count = request_count - len(with_usage)
    if missing_count:
        effect = "the totals are a lower bound" if with_usage else "the bill is unknown"
        log.warning("%s: %d of %d requests have no usage, so %s", name, missing_count, request_count, effect)
    unpriced = {_model_name(request) for request in with_usage if _request_cost(request, prices) is None}
    if unpriced:
        log.warning("%s: no price for %s; supply one with --prices", name, ", ".join(sorted(unpriced)))


def _with_usage(requests: Sequence[BilledRequest]) -> list[BilledRequest]:
    """Returns the requests that report both their prompt and their output tokens."""
    return [request for request in requests if total_tokens(request.usage) is not None]


def _model_name(request: BilledRequest) -> str:
    return next(filter(None, request.models), "an unnamed model")


def _request_cost(request: BilledRequest, prices: Prices) -> float | None:
    if request.usage is None:
        return None
    if total_tokens(request.usage) == 0:
        return 0.0
    rate = find_rate(request.models, prices, request.usage.prompt, request.when)
    return rate.cost(request.usage) if rate else None


def _total_cost(requests: Sequence[BilledRequest], prices: Prices) -> float | None:
    """Returns None if any model has no price, or none of the requests has usage."""
    costs = [_request_cost(request, prices) for request in _with_usage(requests)]
    if None in costs or (requests and not costs):
        return None
    return round(math.fsum(filter(None, costs)), 10)


def side_by_side(first: UsageLog, second: UsageLog, prices: Prices) -> list[Row]:
    """Returns a row for each turn, then the totals, then the change in percent.

    Turns are matched by label if the logs share any label, and otherwise by order.
    """
    turns_a = _group_by_turn(first)
    turns_b = _group_by_turn(second)
    if turns_a.keys() & turns_b.keys():
        label_pairs = [(label, label) for label in turns_a | turns_b]
    else:
        label_pairs = list(zip_longest(turns_a, turns_b, fillvalue=""))
    rows = []
    for label_a, label_b in label_pairs:
        side_a = [turns_a[label_a]] if label_a in turns_a else []
        side_b = [turns_b[label_b]] if label_b in turns_b else []
        distinct_labels = dict.fromkeys(label for label in (label_a, label_b) if label)
        rows.append(_comparison_row(" / ".join(distinct_labels), side_a, side_b, prices))
    totals = _comparison_row("all", list(turns_a.values()), list(turns_b.values()), prices)
    return [*rows, totals, _change_row(totals)]


def _group_by_turn(usage_log: UsageLog) -> dict[str, list[BilledRequest]]:
    turns = defaultdict(list)
    for request in usage_log.requests:
        turns[request.turn].append(request)
    return dict(turns)


def _comparison_row(label: str, turns_a: _Turns, turns_b: _Turns, prices: Prices) -> Row:
    totals_a = _turn_totals(turns_a, prices)
    totals_b = _turn_totals(turns_b, prices)
    row: Row = {"turn": label}
    for name in totals_a:
        row[f"a_{name}"] = totals_a[name] if turns_a else None
        row[f"b_{name}"] = totals_b[name] if turns_b else None
    row["pairing"] = "unpaired"
    return row


def _change_row(totals: Row) -> Row:
    """Puts the change from a to b, in percent, in each of b's columns."""
    row: Row = dict.fromkeys(totals)
    row["turn"] = "change %"
    row["pairing"] = "unpaired"
    for column_a, before in totals.items():
        if not column_a.startswith("a_"):
            continue
        column_b = "b_" + column_a.removeprefix("a_")
        after = totals[column_b]
        if before and after is not None:
            row[column_b] = round(100 * (after / before - 1), 2)
    return row


def _turn_totals(turns: _Turns, prices: Prices) -> Row:
    requests = [request for turn in turns for request in turn]
    all_tokens = _sum_tokens(requests, *PURPOSES)
    return {
        "first_request": _first_request_tokens(turns),
        "requests": sum(request.purpose == "main" for request in requests),
        "main": _sum_tokens(requests, "main"),
        "extract": _sum_tokens(requests, "extract"),
        "embed": _sum_tokens(requests, "embed"),
        "all": all_tokens,
        "usd": None if all_tokens is None else _total_cost(requests, prices),
    }


def _sum_tokens(requests: Sequence[BilledRequest], *purposes: str) -> int | None:
    """Adds up the requests with these purposes. Returns None if any of them has no usage."""
    counts = [total_tokens(request.usage) for request in requests if request.purpose in purposes]
    return None if None in counts else sum(filter(None, counts))


def _first_request_tokens(turns: _Turns) -> int | None:
    """Adds up the prompt of each turn's first main request. Returns None if the sum is unknown or 0."""
    total = 0
    for turn in turns:
        for request in turn:
            if request.purpose != "main":
                continue
            if request.usage is None:
                return None
            # A request that was cancelled before its prompt was read reports 0, so the next one counts.
            if request.usage.prompt:
                total += request.usage.prompt
                break
    return total or None

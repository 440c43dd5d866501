"""The prices that apply to a row of the ledger."""

from collections.abc import Mapping
from typing import Any

from runner.models.metering.ledger import REPLAYED, billed_usage, cached_usage, estimated_usage, total_tokens
from runner.models.prices import Rate, find_rate, lacks_tier_price


def row_rate(row: Mapping[str, Any], prices: Mapping[str, Any]) -> Rate | None:
    """The spec's prices come first, then those that a log shows to have been paid, then the list prices."""
    was_not_sent = row["simulated"] or row["status"] == REPLAYED
    names = (
        [row["priced_as"]] if row["priced_as"] and was_not_sent else [row["served_model"], row["model_name"]]
    )
    if row["logged_rates"] and not prices.keys() & names:
        return Rate(*row["logged_rates"])
    if not was_not_sent and lacks_tier_price(names, prices, row["tier"], row["started"]):
        return None
    usage = billed_usage(row) or estimated_usage(row)
    return find_rate(names, prices, usage.prompt if usage else 0, row["started"], row["tier"])


def cost_without_tokens(row: Mapping[str, Any]) -> float | None:
    """A log may have a request that failed, or dollars that belong to no tokens. Other rows give None."""
    has_no_tokens = row["status"] == REPLAYED and total_tokens(estimated_usage(row)) == 0
    return row["logged_usd"] or 0.0 if has_no_tokens else None


def replayed_cost(row: Mapping[str, Any], prices: Mapping[str, Any]) -> float | None:
    if (cost := cost_without_tokens(row)) is not None:
        return cost
    rate = row_rate(row, prices)
    return rate.cost(cached_usage(row)) if rate else None

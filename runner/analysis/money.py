"""Prices each request when results are opened, so that new prices need no new run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from runner.io.duck import Connection, load_table, records
from runner.models.metering.ledger import REPLAYED, billed_usage, cached_usage, estimated_usage
from runner.models.prices import Rate, find_rate
from runner.store.run_record import RunRecord

Record = Mapping[str, Any]

_KEY = {"run": "VARCHAR", "cell": "VARCHAR", "item": "VARCHAR", "step": "INTEGER"}
_RATE = [field.name for field in fields(Rate)]
RATES = f"SELECT {', '.join([*_KEY, *_RATE])} FROM request_costs ORDER BY ALL"


def load_costs(connection: Connection, runs: Sequence[RunRecord], rates: Sequence[Record] | None) -> None:
    """An artifact brings the `rates` of the day that it was made, so that it verifies ever after."""
    fixed = None if rates is None else {_key(row): Rate(*(row[name] for name in _RATE)) for row in rates}
    costs = [cost for run in runs for cost in _costs(connection, run, fixed)]
    load_table(
        connection,
        "request_costs",
        _KEY | dict.fromkeys([*_RATE, "cost_usd", "est_cost_usd", "est_cached_usd"], "DOUBLE"),
        costs,
    )


def _key(row: Record) -> tuple[Any, ...]:
    return tuple(row[name] for name in _KEY)


def _costs(
    connection: Connection, run: RunRecord, fixed: Mapping[tuple[Any, ...], Rate] | None
) -> Iterator[Record]:
    # The table has no price for a simulation, though a spec may.
    priceable = (
        "FROM request_rows WHERE cell IN (SELECT cell FROM pins WHERE run = ? AND provider IS NOT NULL)"
        " AND (NOT simulated OR priced_as IS NOT NULL OR list_contains(?, model_name))"
    )
    for row in records(connection, priceable, [run.run, ["", *run.prices]]):
        row["run"], billed, estimated = run.run, billed_usage(row), estimated_usage(row)
        if fixed is None:
            prompt = usage.prompt if (usage := billed or estimated) else 0
            is_unsent = row["priced_as"] and (row["simulated"] or row["status"] == REPLAYED)
            names = [row["priced_as"]] if is_unsent else [row["served_model"], row["model_name"]]
            rate = find_rate(names, run.prices, prompt, row["started"])
        else:
            rate = fixed.get(_key(row))
        if rate:
            usages = {"cost_usd": billed, "est_cost_usd": estimated}
            usages |= {"est_cached_usd": cached_usage(row)} if row["priced_as"] else {}
            yield row | vars(rate) | {name: rate.cost(usage) for name, usage in usages.items()}

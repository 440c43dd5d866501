"""Tables for cells that used a model. The first request never stands without the whole bill."""

from collections.abc import Sequence

from runner.models.metering.ledger import PROMPT_COMPONENTS
from runner.report.content import Report, Row
from runner.report.sections import Table, number


def _each(report: Report, rows: Sequence[Row]) -> list[tuple[str, Row]]:
    names = {arm["point"]: arm["name"] for arm in report.arms}
    return [(names[row["point"]], row) for row in rows]


def _an_item(bill: Row, column: str, style: str = ",.0f") -> str:
    return number(None if bill[column] is None else bill[column] / max(1, bill["items"]), style)


def _cells(bill: Row, kind: str, total: str) -> list[str]:
    return [_an_item(bill, f"{kind}_{part}") for part in ("first_request", "main", "extract", "embed", total)]


def estimated(report: Report) -> Table:
    rows = [
        [name, _an_item(b, "requests", ",.1f"), *_cells(b, "est", "total")]
        for name, b in _each(report, report.bills)
    ]
    return Table(
        ["est. tokens an item", "requests", "first request", "main", "extract", "embed", "whole bill"], rows
    )


def billed(report: Report) -> Table:
    """Only where a provider said something."""
    kinds = ("input", "cache_read", "cache_write", "output")
    rows = [
        [
            name,
            *(_an_item(bill, f"billed_{column}") for column in ("first_request", *kinds, "total")),
            _an_item(bill, "cost_usd", ",.5f"),
            number(bill["cost_usd"], ",.4f"),
        ]
        for name, bill in _each(report, report.bills)
        if bill["without_usage"] < bill["requests"]
    ]
    titles = [
        "first request",
        "uncached",
        "cache read",
        "cache write",
        "output",
        "whole bill",
        "$",
        "$ in all",
    ]
    return Table(["billed tokens an item", *titles], rows)


def by_component(report: Report) -> Table:
    parts = (*PROMPT_COMPONENTS, "output", "total")
    rows = [
        [name, *(_an_item(b, f"est_{part}", ",.1f") for part in parts)]
        for name, b in _each(report, report.bills)
    ]
    return Table(["arm", *(part.replace("_", " ") for part in parts)], rows)


def adoption(report: Report) -> Table:
    """Not where the tools are a catalog's, of which there may be thousands."""
    choosing = {arm["point"] for arm in report.arms if arm["tool_accuracy"] is not None}
    rows = [
        [name, row["tool"], number(row["rate"], ".0%"), _an_item(row, "calls", ",.2f")]
        for name, row in _each(report, report.adoption)
        if row["point"] not in choosing
    ]
    return Table(["arm", "tool", "adoption", "calls an item"], rows, 2)

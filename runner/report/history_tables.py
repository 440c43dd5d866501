"""Tables for long conversations. The first request's change never stands without the whole bill's."""

from collections.abc import Mapping, Sequence

from runner.report.content import Report, Row
from runner.report.sections import Table, number

_SHOWN_TURNS = 10
_PIPELINE = {
    "events": ("events", ",.1f"),
    "included": ("included", ",.1f"),
    "over budget": ("dropped_budget", ",.1f"),
    "expired": ("dropped_expired", ",.1f"),
    "sensitive": ("dropped_sensitive", ",.1f"),
    "duplicates": ("dropped_duplicate", ",.1f"),
    "artifacts": ("artifacts", ",.1f"),
    "compaction": ("compaction", ",.1f"),
    "budget use": ("budget_use", ".0%"),
    "against plain": ("against_plain", "+.1%"),
    "newest survival": ("newest_survival", ".3f"),
}
_GRAPH = {
    name.replace("_", " "): (name, ",.1f")
    for name in ("triples", "terms", "communities", "marked_revoked", "quarantined")
}


def changes(report: Report) -> Table:
    bills = {bill["point"]: bill for bill in report.bills}
    arms = {
        arm["point"]: arm | bills[arm["point"]]
        for arm in report.arms_with_table("history")
        if arm["last_turn_tokens"] is not None and arm["point"] in bills
    }
    baselines = {row.point: arms.get(row.baseline_point) for row in report.verdicts}
    columns = {"all first requests": "est_first_request", "whole bill": "est_total"}
    # In a replay each item is one turn, and none is the last.
    if any(
        round(arm["last_turn_tokens"]) != round(arm["first_request_tokens"] or 0) for arm in arms.values()
    ):
        columns = {"last turn's first request": "last_turn_tokens", **columns}
    rows = []
    for arm in arms.values():
        baseline, money, tokens = baselines.get(arm["point"]), arm["est_cached_usd"], arm["est_total"]
        rows.append(
            [
                arm["name"],
                *(_beside(arm, baseline, column, ",.0f") for column in columns.values()),
                _beside(arm, baseline, "est_cached_usd", ",.2f" if (money or 0) >= 0.1 else ".4f"),
                number(money and tokens and 1e6 * money / tokens, ",.2f"),
            ]
        )
    return Table(["est. tokens", *columns, "$, cache simulated", "$ a million"], rows)


def _beside(arm: Row, baseline: Row | None, column: str, style: str) -> str:
    value, before = arm[column], baseline and baseline[column]
    return number(value, style) + (f" ({value / before - 1:+.1%})" if value is not None and before else "")


def pipeline(report: Report) -> Table:
    return _table("last request", report, report.histories, _PIPELINE)


def graph(report: Report) -> Table:
    return _table(
        "graph memory", report, [row for row in report.histories if row["triples"] is not None], _GRAPH
    )


def _table(title: str, report: Report, rows: Sequence[Row], columns: Mapping[str, tuple[str, str]]) -> Table:
    names = {arm["point"]: arm["name"] for arm in report.arms}
    shown = {name: found for name, found in columns.items() if any(row[found[0]] is not None for row in rows)}
    cells = [[names[row["point"]], *(number(row[c], style) for c, style in shown.values())] for row in rows]
    return Table([title, *shown], cells)


def growth(report: Report, arms: Sequence[Row]) -> Table | None:
    """Tokens and messages, at evenly spread turns."""
    found = {
        (row["point"], row["turn"]): f"{row['tokens']:,.0f} ({row['messages']:,.0f})" for row in report.growth
    }
    turns = sorted({turn for point, turn in found if any(arm["point"] == point for arm in arms)})
    shown = sorted({*turns[:1], *turns[:: -max(1, -(-len(turns) // _SHOWN_TURNS))]})
    rows = [[str(turn), *(found.get((arm["point"], turn), "-") for arm in arms)] for turn in shown]
    return Table(["turn", *(arm["arm_label"] for arm in arms)], rows) if rows else None

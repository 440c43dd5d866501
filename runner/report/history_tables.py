"""Tables for long conversations. The change in first requests is always shown next to that in money."""

import math
from collections.abc import Sequence

from runner.report.columns import (
    MISSING,
    Column,
    arm_table,
    build_table,
    format_number,
    metric_column,
    number,
    usd_style,
)
from runner.report.content import Report, Row
from runner.report.document import Table

_SHOWN_TURNS = 10
_PIPELINE_COLUMNS = (
    number("events", "The messages and tool results that the conversation had by then.", "events", ",.1f"),
    number("included", "The events that the policy sent.", "included", ",.1f"),
    number("over budget", "The events left out because they did not fit.", "dropped_budget", ",.1f"),
    number("expired", "The events left out because they were too old.", "dropped_expired", ",.1f"),
    number(
        "sensitive", "The events left out because they were marked as sensitive.", "dropped_sensitive", ",.1f"
    ),
    number("duplicates", "The events left out because they repeated another.", "dropped_duplicate", ",.1f"),
    number("artifacts", "The large results that a summary stood in for.", "artifacts", ",.1f"),
    number(
        "compaction", "The size of those results, divided by that of their summaries.", "compaction", ",.1f"
    ),
    number("budget use", "The share of the token budget that the prompt filled.", "budget_use", ".0%"),
    number(
        "against the whole history",
        "The change in the prompt's tokens from sending everything.",
        "against_plain",
        "+.1%",
    ),
)
_GRAPH_COLUMNS = (
    number("triples", "The facts in the graph.", "triples", ",.1f"),
    number("terms", "The things that those facts are about.", "terms", ",.1f"),
    number("communities", "The groups of related terms.", "communities", ",.1f"),
    number("marked revoked", "The facts that a later statement replaced.", "marked_revoked", ",.1f"),
    number(
        "quarantined",
        "The extractions that were set aside because they could not be read.",
        "quarantined",
        ",.1f",
    ),
)


def changes(report: Report) -> Table:
    bills = {bill["point"]: bill for bill in report.bills}
    replayed = {row["point"] for row in report.replays}
    arms = {
        arm["point"]: arm | bills[arm["point"]]
        for arm in report.arms_with_table("history")
        # A log's replay has a table of its own.
        if arm["last_turn_tokens"] is not None and arm["point"] in bills.keys() - replayed
    }
    baselines = {verdict.point: arms.get(verdict.baseline_point) for verdict in report.verdicts}

    def with_change(heading: str, meaning: str, key: str, style: str = ",.0f") -> Column:
        def text(arm: Row) -> str:
            baseline = baselines.get(arm["point"])
            if arm[key] is None or not baseline or not baseline[key]:
                return format_number(arm[key], style)
            return f"{format_number(arm[key], style)} ({arm[key] / baseline[key] - 1:+.1%})"

        return Column(heading, f"{meaning} In brackets is the change from the baseline.", text)

    columns = [
        with_change(
            "$ for the run (cache simulated)",
            "What all the conversations cost together, by our token counts under a simulated prompt cache.",
            "est_cached_usd",
            usd_style(arm["est_cached_usd"] for arm in arms.values()),
        ),
        number(
            "$ for a million tokens",
            "The mean price paid. Breaking the cache raises it.",
            _usd_per_million,
            "$,.2f",
        ),
    ]
    # In a replay each item is a single turn, so a column for the last turn would add nothing.
    if any(
        round(arm["last_turn_tokens"]) != round(arm["first_request_tokens"] or 0) for arm in arms.values()
    ):
        last_turn = report.metrics["last_turn_tokens"]
        columns.append(with_change(last_turn.heading, last_turn.meaning, last_turn.name))
    columns += [
        with_change(
            "all first requests",
            "The prompt tokens of each turn's first request, for the run.",
            "est_first_request",
        ),
        with_change("all requests", "The tokens of every request, for the run.", "est_total"),
    ]
    return arm_table(report, list(arms.values()), columns)


def _usd_per_million(arm: Row) -> float | None:
    if arm["est_cached_usd"] is None or not arm["est_total"]:
        return None
    return float(1e6 * arm["est_cached_usd"] / arm["est_total"])


def pipeline(report: Report) -> Table:
    columns = [*_PIPELINE_COLUMNS, metric_column(report.metrics["newest_survival"])]
    return arm_table(report, report.histories, columns)


def graph(report: Report) -> Table:
    return arm_table(report, [row for row in report.histories if row["triples"] is not None], _GRAPH_COLUMNS)


def growth(report: Report, arms: Sequence[Row]) -> Table:
    """Shows tokens and messages at evenly spaced turns, including the first and the last."""
    cells = {
        (row["point"], row["turn"]): f"{row['tokens']:,.0f} ({row['messages']:,.0f})" for row in report.growth
    }
    points = [arm["point"] for arm in arms]
    turns = sorted({turn for point, turn in cells if point in points})
    shown_turns = sorted({*turns[:1], *turns[:: -max(1, math.ceil(len(turns) / _SHOWN_TURNS))]})

    def arm_column(point: int) -> Column:
        meaning = "The mean tokens of the turn's first request, and in brackets its messages."
        return Column(
            report.names[point].title, meaning, lambda row: cells.get((point, row["turn"]), MISSING)
        )

    turn = Column("turn", "The user's turn, counted from 1.", lambda row: str(row["turn"]), is_number=False)
    return build_table([{"turn": turn} for turn in shown_turns], [turn, *map(arm_column, points)])

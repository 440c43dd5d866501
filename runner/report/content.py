"""A report's content, read from the SQL views. Every format shows the same one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.io.duck import Connection, records

Row = dict[str, Any]

SHOWN_CHARACTERS = 4000
DEFAULT_MAX_ITEMS = 25
# What a report without details reads.
BRIEF_VIEWS = ("arms", "cells", "results", "bill", "adoption", "histories")


@dataclass(frozen=True)
class Report:
    question: str
    verdicts: Sequence[Row]
    # One row a point of the grid, with `quality` (the metric that its setting is drawn by) and `on_front`.
    arms: Sequence[Row]
    slices: Sequence[Row]
    changes: Sequence[Row]
    costs: Sequence[Row]
    cells: Sequence[Row]
    run: Row
    relations: Sequence[Row] = ()
    # One row a point, with its trials averaged.
    bills: Sequence[Row] = ()
    adoption: Sequence[Row] = ()
    contributors: Sequence[Row] = ()
    histories: Sequence[Row] = ()
    # One row a point and turn.
    growth: Sequence[Row] = ()

    @property
    def settings(self) -> dict[str, list[Row]]:
        grouped: dict[str, list[Row]] = {}
        for arm in self.arms:
            grouped.setdefault(arm["setting"], []).append(arm)
        return grouped


def read_report(connection: Connection, details: bool = True, max_items: int = DEFAULT_MAX_ITEMS) -> Report:
    """Without `details`, only what a sweep prints."""
    (run,) = (_parsed(row, "rules", "source") for row in records(connection, "FROM runs"))
    verdicts, arms = (
        records(connection, "FROM verdicts"),
        records(connection, "SELECT * EXCLUDE (config) FROM arms"),
    )
    cells = [_parsed(row, "config", "machine", "versions") for row in records(connection, "FROM cells")]
    slices, changes, costs = [], [], []
    if details:
        connection.execute(_sql("content"))
        slices = records(connection, "FROM report_slices")
        changes = records(connection, "FROM report_changes(?, ?)", [max_items, SHOWN_CHARACTERS])
        costs = records(
            connection,
            "SELECT point, priced_as, avg(est_usd_per_1000_queries) AS est_usd_per_1000_queries"
            " FROM costs GROUP BY ALL ORDER BY ALL",
        )
    question = run["question"] or _default_question(run["rules"], verdicts)
    has_calls = any(arm["recall"] is not None or arm["abstained"] is not None for arm in arms)
    relations = records(connection, _sql("relations")) if has_calls else []
    uses_a_model = any(arm["provider"] for arm in arms)
    bills, adoption = (
        records(connection, _sql(name)) if uses_a_model else [] for name in ("bills", "adoption")
    )
    for row in (*arms, *verdicts):
        row |= {name: f"{row[name]} (simulated)" for name in ("name", "arm_label") if row["simulated"]}
    for arm in arms:
        arm["cost"] = (
            "est_tokens"
            if (arm["success"], arm["first_request_tokens"]) != (None, None)
            else "context_tokens"
        )
    report = Report(question, verdicts, arms, slices, changes, costs, cells, run, relations, bills, adoption)
    if any(arm["last_turn_tokens"] is not None for arm in arms):
        growth = records(connection, _sql("growth")) if details else []
        report = replace(report, histories=records(connection, _sql("histories")), growth=growth)
    if details and any(arm["leaked"] is not None for arm in arms):
        report = replace(report, contributors=records(connection, _sql("contributors")))
    for setting, group in report.settings.items():
        _mark_front(group, [row["hit_metric"] for row in verdicts if row["setting"] == setting])
    return report


def _sql(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")


def _parsed(row: Row, *columns: str) -> Row:
    return row | {column: json.loads(row[column] or "null") for column in columns}


def _default_question(rules: Mapping[str, Any], verdicts: Sequence[Row]) -> str:
    if not verdicts:
        return "What does each arm deliver, and at what cost?"
    baselines = " or ".join(dict.fromkeys(row["baseline"] for row in verdicts))
    primary = next((row["checks"][0]["metric"] for row in verdicts if row["checks"]), rules["primary"])
    return f"Does any arm beat {baselines} on {primary} without losing what the agent needs?"


def _mark_front(arms: Sequence[Row], deciding: Sequence[str]) -> None:
    """An arm is on the Pareto front if no other has as much quality for as few tokens."""
    with_intervals = [
        name
        for name in (*deciding, "success", "recall", "evidence", "survival")
        if any(a.get(f"{name}_low") is not None for a in arms)
    ]
    quality = with_intervals[0] if with_intervals else "recall_at_10"
    places = {
        arm["point"]: (round(arm[arm["cost"]], 9), -round(arm[quality], 9))
        for arm in arms
        if arm["status"] == "ok" and None not in (arm[quality], arm[arm["cost"]]) and not arm["is_oracle"]
    }
    for arm in arms:
        own = places.get(arm["point"])
        beaten = own is None or any(p != own and p[0] <= own[0] and p[1] <= own[1] for p in places.values())
        arm |= {"quality": quality, "on_front": not beaten}

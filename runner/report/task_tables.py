"""Tables for what only some tasks measure."""

from runner.report.content import Report, Row
from runner.report.sections import Table, number


def task_tables(report: Report) -> dict[str, Table]:
    """By title; only those that have rows."""
    tables = {"Calls": _calls(report), "Freshness": _freshness(report), "Absent names": _absent(report)}
    return {title: table for title, table in tables.items() if table.rows}


def _calls(report: Report) -> Table:
    names = {arm["point"]: arm["name"] for arm in report.arms}
    rows = [
        [
            names[row["point"]],
            row["relation"],
            f"{row['with_gold']:,}",
            *(number(row[metric]) for metric in ("recall", "precision", "f1")),
            f"{row['without_gold']:,}",
            number(row["abstained"]),
            number(row["context_tokens"], ",.0f"),
        ]
        for row in report.relations
    ]
    titles = ["items", "recall", "precision", "F1", "empty gold", "abstained", "tokens"]
    return Table(["arm", "relation", *titles], rows, 2)


def _freshness(report: Report) -> Table:
    deadlines = {
        cell["point"]: (cell["config"] or {}).get("task", {}).get("deadline") for cell in report.cells
    }

    def waited(arm: Row, percentile: int) -> str:
        value, limit = arm[f"queryable_p{percentile}_ms"], (deadlines[arm["point"]] or 0) * 1000
        return f"> {limit:,.0f}" if value is not None and 0 < limit <= value else number(value, ",.1f")

    rows = [
        [
            arm["name"],
            number(arm["update_p50_ms"], ",.1f"),
            *(waited(arm, percentile) for percentile in (50, 95)),
            *(number(arm[metric], ".0%") for metric in ("timed_out", "stale")),
        ]
        for arm in report.arms
        if arm["timed_out"] is not None
    ]
    return Table(["arm", "update p50 ms", "queryable p50 ms", "queryable p95 ms", "timeouts", "stale"], rows)


def _absent(report: Report) -> Table:
    related = {row["point"] for row in report.relations}
    arms = (arm for arm in report.arms if arm["abstained"] is not None and arm["point"] not in related)
    return Table(["arm", "abstained on absent names"], [[a["name"], number(a["abstained"])] for a in arms])

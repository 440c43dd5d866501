"""Tables for what only some tasks and arms measure."""

from runner.report import bills
from runner.report.content import Report, Row
from runner.report.sections import Table, number


def task_tables(report: Report) -> dict[str, Table]:
    """By title; only those that have rows."""
    tables = {
        "Calls": _calls(report),
        "Freshness": _freshness(report),
        "Absent names": _absent(report),
        "Outside tools": _tools(report),
        "First request and whole bill": bills.estimated(report),
        "What the provider billed": bills.billed(report),
        "Tool adoption": bills.adoption(report),
    }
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


def _tools(report: Report) -> Table:
    """What an outside tool costs beyond its replies. Its own figures stand apart, at the end."""
    cells = {cell["point"]: cell for cell in reversed(report.cells)}
    break_even = {row["point"]: row["break_even"] for row in report.verdicts}
    rows = []
    for arm in (
        arm for arm in report.arms if arm["fixed_tokens"] is not None and arm["cost"] == "context_tokens"
    ):
        cell = cells[arm["point"]]
        figures = (
            *(arm[f"{part}_tokens"] for part in ("schema", "instruction", "opening", "argument", "reply")),
            break_even.get(arm["point"]),
            cell["files_written"],
            cell["disk_bytes"] / 1000,
            arm["own_tokens"],
            cell["own_nodes"],
        )
        rows.append([arm["name"], *(number(figure, ",.0f") for figure in figures)])
    costs = ["schemas", "instructions", "opening", "arguments", "uncut reply", "break-even"]
    return Table(["arm", *costs, "files", "disk kB", "own tokens", "own nodes"], rows)

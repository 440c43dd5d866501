"""Tables for what only some tasks and arms measure."""

from runner.evaluation.scorecard import MetricTable
from runner.report import bills, history_tables, memory_tables
from runner.report.content import Report, Row
from runner.report.sections import Table, metric_table, number


def task_tables(report: Report) -> dict[str, Table]:
    """By title; only those that have rows."""
    tables = {
        "Calls": _calls(report),
        "Freshness": _freshness(report),
        "Absent names": _absent(report),
        "Routing": _routing(report),
        "Tool use": _tool_use(report),
        "Against the baseline": history_tables.changes(report),
        "History": history_tables.pipeline(report),
        "Graph memory": history_tables.graph(report),
        **_metric_tables(report),
        # The rest come with an arm, whatever the task.
        "Memory": memory_tables.overhead(report),
        "Memories that carried rescues": memory_tables.contributors(report),
        "Outside tools": _tools(report),
        "First request and whole bill": bills.estimated(report),
        "What the provider billed": bills.billed(report),
        "Tool adoption": bills.adoption(report),
    }
    return {title: table for title, table in tables.items() if table.rows}


def _metric_tables(report: Report) -> dict[str, Table]:
    """The tables that tasks declare as plain lists of metrics."""
    arms_by_table: dict[tuple[str, tuple[str, ...]], list[Row]] = {}
    for arm in report.arms:
        for table in report.scorecards[arm["point"]].tables:
            if isinstance(table, MetricTable):
                arms_by_table.setdefault((table.title, tuple(table.metrics)), []).append(arm)
    tables = {}
    for (title, names), arms in arms_by_table.items():
        heading = f"{title} ({', '.join(names)})" if title in tables else title
        tables[heading] = metric_table(title, arms, [report.metrics[name] for name in names])
    return tables


def _routing(report: Report) -> Table:
    catalogs = {cell["point"] for cell in report.cells if "tool" in (cell["languages"] or ())}
    metrics = ("precision_at_5", "recall_at_5", "recall_at_10", "mrr")
    rows = [
        [
            arm["name"],
            *(number(arm[metric]) for metric in metrics),
            number(arm["context_tokens"], ",.0f"),
            *(number(arm[f"latency_p{p}_ms"], ",.2f") for p in (50, 95, 99)),
        ]
        for arm in report.arms_with_table("routing")
        if arm["point"] in catalogs and arm["mrr"] is not None and arm["tool_accuracy"] is None
    ]
    titles = ["precision@5", "recall@5", "recall@10", "MRR", "schema tokens", "p50 ms", "p95 ms", "p99 ms"]
    return Table(["routing", *titles], rows)


def _tool_use(report: Report) -> Table:
    bills = {bill["point"]: bill for bill in report.bills}
    rows = [
        [
            arm["name"],
            *(
                number(arm[metric])
                for metric in ("evidence", "tool_accuracy", "hallucinated", "answer_accuracy")
            ),
            number((bill["est_total"] - bill["est_output"]) / arm["items"], ",.0f"),
            number(bill["est_cost_usd"] and 1000 * bill["est_cost_usd"] / arm["items"], ",.2f"),
        ]
        for arm in report.arms_with_table("tool_use")
        if arm["tool_accuracy"] is not None and (bill := bills.get(arm["point"]))
    ]
    titles = [
        "gold offered",
        "right tool",
        "hallucinated",
        "right answer",
        "est. prompt tokens",
        "est. $ per 1,000",
    ]
    return Table(["tool use", *titles], rows)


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
        for arm in report.arms_with_table("freshness")
        if arm["timed_out"] is not None
    ]
    return Table(["arm", "update p50 ms", "queryable p50 ms", "queryable p95 ms", "timeouts", "stale"], rows)


def _absent(report: Report) -> Table:
    related = {row["point"] for row in report.relations}
    arms = (
        arm
        for arm in report.arms_with_table("absent_names")
        if arm["abstained"] is not None and arm["point"] not in related
    )
    return Table(["arm", "abstained on absent names"], [[a["name"], number(a["abstained"])] for a in arms])


def _tools(report: Report) -> Table:
    """What an outside tool costs beyond its replies. Its own figures stand apart, at the end."""
    cells = {cell["point"]: cell for cell in reversed(report.cells)}
    break_even = {row.point: row.break_even for row in report.verdicts}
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

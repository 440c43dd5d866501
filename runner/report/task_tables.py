"""Tables for the metrics that only some tasks and arms have."""

from collections import defaultdict
from dataclasses import replace

from runner.evaluation.scorecard import MetricTable
from runner.report import bills, history_tables, memory_tables, what_if_tables
from runner.report.columns import Column, arm_table, metric_column, number, percentile_column
from runner.report.content import Report, Row
from runner.report.document import Table


def task_tables(report: Report) -> dict[str, Table]:
    """Returns the tables that have rows, keyed by title."""
    tables = {
        "Calls": _calls(report),
        "Freshness": _freshness(report),
        "Absent names": _absent_names(report),
        "Routing": _routing(report),
        "Tool use": _tool_use(report),
        "The lines that the agent needed": what_if_tables.needed_lines(report),
        "Compressors": what_if_tables.compressors(report),
        "The whole run, against the baseline": history_tables.changes(report),
        "What the last request held": history_tables.pipeline(report),
        "Graph memory": history_tables.graph(report),
        **_metric_tables(report),
        # The remaining tables depend on the arm, not on the task.
        "Memory": memory_tables.overhead(report),
        "Memories that carried rescues": memory_tables.contributors(report),
        "Outside tools": _external_tools(report),
        "What the provider billed": bills.billed(report),
        "First request and all requests": bills.estimated(report),
        "Tool adoption": bills.adoption(report),
    }
    return {title: table for title, table in tables.items() if table.rows}


def _metric_columns(report: Report, *names: str) -> list[Column]:
    return [metric_column(report.metrics[name]) for name in names]


def _metric_tables(report: Report) -> dict[str, Table]:
    """Builds the tables that tasks declare as plain lists of metrics."""
    arms_by_table = defaultdict(list)
    for arm in report.arms:
        for table in report.scorecards[arm["point"]].tables:
            if isinstance(table, MetricTable):
                arms_by_table[table.title, tuple(table.metrics)].append(arm)
    tables: dict[str, Table] = {}
    for (title, names), arms in arms_by_table.items():
        heading = f"{title} ({', '.join(names)})" if title in tables else title
        tables[heading] = arm_table(report, arms, _metric_columns(report, *names))
    return tables


def _routing(report: Report) -> Table:
    catalog_points = {cell["point"] for cell in report.cells if "tool" in (cell["languages"] or ())}
    arms = [
        arm
        for arm in report.arms_with_table("routing")
        if arm["point"] in catalog_points and arm["mrr"] is not None and arm["tool_accuracy"] is None
    ]
    columns = [
        *_metric_columns(report, "precision_at_5", "recall_at_5", "recall_at_10", "mrr"),
        number("schema tokens", "The tokens of the shortlisted tools' schemas.", "context_tokens"),
        *(percentile_column(f"p{p} ms", report.metrics["latency_ms"], p) for p in (50, 95, 99)),
    ]
    return arm_table(report, arms, columns)


def _tool_use(report: Report) -> Table:
    bills_by_point = {bill["point"]: bill for bill in report.bills}
    arms = [
        arm | {"bill": bills_by_point[arm["point"]]}
        for arm in report.arms_with_table("tool_use")
        if arm["tool_accuracy"] is not None and arm["point"] in bills_by_point
    ]

    def usd_per_1000(arm: Row) -> float | None:
        usd = arm["bill"]["est_cost_usd"]
        return None if usd is None else float(1000 * usd / arm["items"])

    def prompt_tokens(arm: Row) -> float:
        return float((arm["bill"]["est_total"] - arm["bill"]["est_output"]) / arm["items"])

    columns = [
        number("est. $ for 1,000 conversations", "By our token count, with no cache.", usd_per_1000, "$,.2f"),
        number("gold offered", "The share of the right tools that the model was offered.", "evidence", ".3f"),
        *_metric_columns(report, "tool_accuracy", "hallucinated", "answer_accuracy"),
        number("est. prompt tokens", "The prompt tokens of all requests in one conversation.", prompt_tokens),
    ]
    return arm_table(report, arms, columns)


def _calls(report: Report) -> Table:
    relation = "What was asked for. Impact is the callers, and their callers."
    columns = [
        Column("relation", relation, lambda row: row["relation"], is_number=False),
        number("items", "How many items have an answer.", "with_gold"),
        *_metric_columns(report, "recall", "precision", "f1"),
        number("empty gold", "How many items have nothing as their right answer.", "without_gold"),
        *_metric_columns(report, "abstained", "context_tokens"),
    ]
    return arm_table(report, report.relations, columns)


def _freshness(report: Report) -> Table:
    def wait(percentile: int) -> Column:
        column = percentile_column(
            f"queryable p{percentile} ms", report.metrics["queryable_ms"], percentile, ",.1f"
        )

        def text(arm: Row) -> str:
            wait_ms = arm[f"queryable_p{percentile}_ms"]
            deadline_ms = 1000 * (report.cell_by_point[arm["point"]]["config"]["task"].get("deadline") or 0)
            is_late = wait_ms is not None and 0 < deadline_ms <= wait_ms
            return f"> {deadline_ms:,.0f}" if is_late else column.text(arm)

        return replace(column, text=text)

    columns = [
        percentile_column("update p50 ms", report.metrics["update_ms"], 50, ",.1f"),
        wait(50),
        wait(95),
        *(metric_column(report.metrics[name], ".0%") for name in ("timed_out", "stale")),
    ]
    arms = [arm for arm in report.arms_with_table("freshness") if arm["timed_out"] is not None]
    return arm_table(report, arms, columns)


def _absent_names(report: Report) -> Table:
    # The Calls table already shows abstentions for these.
    points_with_relations = {row["point"] for row in report.relations}
    arms = [
        arm
        for arm in report.arms_with_table("absent_names")
        if arm["abstained"] is not None and arm["point"] not in points_with_relations
    ]
    column = replace(metric_column(report.metrics["abstained"]), heading="abstained on absent names")
    return arm_table(report, arms, [column])


def _external_tools(report: Report) -> Table:
    """Shows what each external tool costs beyond its replies. Its self-reported figures come last."""
    break_even = {verdict.point: verdict.break_even for verdict in report.verdicts}
    arms = [
        arm | {"cell": report.cell_by_point[arm["point"]], "break_even": break_even.get(arm["point"])}
        for arm in report.arms
        if arm["fixed_tokens"] is not None and arm["cost"] == "context_tokens"
    ]
    lookups = "lookups in a task" if report.run.rules_version > 1 else "lookups"
    columns = [
        number(
            "schemas", "The tokens of its tools' descriptions, which are in every request.", "schema_tokens"
        ),
        number(
            "instructions",
            "The tokens of its server's instructions, also in every request.",
            "instruction_tokens",
        ),
        number("opening", "The tokens of the calls that it needs before the first lookup.", "opening_tokens"),
        *_metric_columns(report, "argument_tokens", "reply_tokens"),
        number(
            "break-even",
            f"How many {lookups} would repay the first three. A dash is never, or none to repay.",
            "break_even",
        ),
        number("files", "How many files it wrote.", lambda arm: arm["cell"]["files_written"]),
        number("disk kB", "Their size, in kilobytes.", lambda arm: arm["cell"]["disk_bytes"] / 1000),
        *_metric_columns(report, "own_tokens"),
        number(
            "nodes, by its own count",
            "How large the tool itself says that its graph is.",
            lambda arm: arm["cell"]["own_nodes"],
        ),
    ]
    return arm_table(report, arms, columns)

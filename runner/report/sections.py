"""Builds the report's main tables as plain text cells, which each output format then lays out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.analysis.reasons import percent
from runner.evaluation.metric import Metric
from runner.evaluation.scoring.evidence import BUDGETS
from runner.report.content import Report, Row

_STYLES_BY_UNIT = {"share": ".3f", "tokens": ",.0f", "ms": ",.2f", "usd": ",.4f", "count": ",.2f"}
_EXTERNAL_TOOL_COLUMNS = ("instruction_tokens", "opening_tokens", "argument_tokens")


@dataclass(frozen=True)
class Table:
    names: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The columns before this one hold text; the rest hold numbers.
    numbers_from: int = 1

    @property
    def right_aligned(self) -> range:
        return range(self.numbers_from, len(self.names))


def format_number(value: Any, style: str = ".3f") -> str:
    if value is None:
        return "-"
    if style == "%":
        return percent(value)
    return format(value, style)


def _arm_table(arms: Sequence[Row], name_column: str, columns: Mapping[str, tuple[str, str]]) -> Table:
    """`columns` maps each heading to a column of the arms and its number format."""
    rows = []
    for arm in arms:
        cells = [format_number(arm[column], style) for column, style in columns.values()]
        rows.append([arm[name_column], *cells])
    return Table(["arm", *columns], rows)


def _tokens_title(arms: Sequence[Row]) -> str:
    is_estimate = any(arm["tokens_estimated"] or arm["cost"] == "est_tokens" for arm in arms)
    return "est. tokens" if is_estimate else "tokens"


def _metric_cells(row: Row, metrics: Sequence[Metric]) -> list[str]:
    return [format_number(row[metric.name], _STYLES_BY_UNIT[metric.unit]) for metric in metrics]


def metric_table(title: str, arms: Sequence[Row], metrics: Sequence[Metric]) -> Table:
    rows = [[arm["name"], *_metric_cells(arm, metrics)] for arm in arms]
    return Table([title, *(metric.heading for metric in metrics)], rows)


def overview(report: Report) -> Table:
    """Shows quality, tokens and time in one table. A saving is shown only next to its verdict."""
    headings = ["arm", "items", *(metric.heading for metric in report.columns), _tokens_title(report.arms)]
    headings += ["index ms", "p50 ms", "peak MB"]
    rows = [_overview_row(report, arm) for arm in report.arms]
    if not report.verdicts:
        return Table(headings, rows)

    verdicts = {verdict.point: verdict for verdict in report.verdicts}
    baseline_points = {verdict.baseline_point for verdict in report.verdicts}
    for row, arm in zip(rows, report.arms, strict=True):
        if verdict := verdicts.get(arm["point"]):
            row += [format_number(verdict.saving, "%"), verdict.verdict]
        elif arm["is_oracle"] and arm["point"] not in baseline_points:
            row += ["-", "ceiling"]
        else:
            row += ["-", "baseline"]
    primary_is_usd = report.metrics[report.run.rules.primary].unit == "usd"
    headings += ["token saving" if primary_is_usd else "saving", "verdict"]
    return Table(headings, rows)


def _overview_row(report: Report, arm: Row) -> list[str]:
    return [
        arm["name"],
        format_number(arm["items"], ",.0f"),
        *_metric_cells(arm, report.columns),
        format_number(arm[arm["cost"]], ",.0f"),
        format_number(arm["index_ms"], ",.0f"),
        format_number(arm["latency_p50_ms"], ",.2f"),
        format_number(arm["peak_memory_mb"], ",.0f"),
    ]


def _with_interval(arm: Row, metric: str, style: str) -> str:
    text = format_number(arm[metric], style)
    low = arm[f"{metric}_low"]
    high = arm[f"{metric}_high"]
    if low is not None:
        text += f" ({format_number(low, style)} to {format_number(high, style)})"
    return text


def quality(arms: Sequence[Row]) -> Table:
    metrics = [arms[0]["quality"]]
    # The first of these that any arm has is shown too.
    for metric in ("f1", "acc_at_1", "revoked"):
        if any(arm[metric] is not None for arm in arms):
            if metric not in metrics:
                metrics.append(metric)
            break
    rows = [
        [
            arm["arm_label"],
            _with_interval(arm, arm["cost"], ",.0f"),
            *(_with_interval(arm, metric, ".3f") for metric in metrics),
            "yes" if arm["on_front"] else "",
        ]
        for arm in arms
    ]
    return Table(["arm", _tokens_title(arms), *metrics, "on front"], rows)


def by_budget(arms: Sequence[Row]) -> Table | None:
    if all(arm[f"evidence_at_{BUDGETS[0]}"] is None for arm in arms):
        return None
    return _arm_table(
        arms, "arm_label", {f"{budget:,}": (f"evidence_at_{budget}", ".3f") for budget in BUDGETS}
    )


def components(report: Report) -> Table:
    columns = {"query": "query_tokens", "tool schemas": "schema_tokens", "context": "context_tokens"}
    if any(arm["fixed_tokens"] is not None for arm in report.arms):
        columns |= {column.removesuffix("_tokens"): column for column in _EXTERNAL_TOOL_COLUMNS}
    models = list(dict.fromkeys(row["priced_as"] for row in report.costs))
    prices = {(row["point"], row["priced_as"]): row["est_usd_per_1000_queries"] for row in report.costs}
    rows = []
    for arm in report.arms:
        if arm["cost"] != "context_tokens":
            continue
        token_cells = [format_number(count, ",.1f") for count in _component_tokens(arm, columns.values())]
        price_cells = [format_number(prices[arm["point"], model], ",.4f") for model in models]
        rows.append([arm["name"], *token_cells, format_number(arm["truncated"], ".0%"), *price_cells])
    price_headings = [f"est. $ per 1,000 ({model})" for model in models]
    return Table(["arm", *columns, "total", "cut by budget", *price_headings], rows)


def _component_tokens(arm: Row, columns: Iterable[str]) -> list[float | None]:
    """Returns the tokens in each column and then their total. If any is unknown, all are None."""
    counts = []
    for column in columns:
        count = arm[column]
        # These columns are NULL for an arm that is not an external tool.
        if count is None and column in _EXTERNAL_TOOL_COLUMNS:
            count = 0
        counts.append(count)
    if None in counts:
        return [None] * (len(counts) + 1)
    return [*counts, sum(counts)]


def local_cost(report: Report) -> Table:
    arms = []
    for arm in report.arms:
        index_kb = None if arm["index_bytes"] is None else arm["index_bytes"] / 1000
        arms.append(arm | {"index_kb": index_kb})
    columns = {
        "index ms": ("index_ms", ",.0f"),
        "load ms": ("load_ms", ",.0f"),
        "CPU ms": ("cpu_ms", ",.0f"),
        "peak MB": ("peak_memory_mb", ",.0f"),
        "disk kB": ("index_kb", ",.0f"),
        **{f"search p{p} ms": (f"latency_p{p}_ms", ",.2f") for p in (50, 95, 99)},
        "render p50 ms": ("render_p50_ms", ",.2f"),
    }
    return _arm_table(arms, "name", columns)


def slices(report: Report) -> dict[str, Table]:
    names = report.arm_names
    cost_metrics = {arm["point"]: arm["cost"] for arm in report.arms}
    rows_by_tag: dict[str, list[list[str]]] = {}
    for row in report.slices:
        scores = _metric_cells(row, report.columns)
        cells = [
            row["value"],
            names[row["point"]],
            f"{row['items']:,}",
            *scores,
            format_number(row[cost_metrics[row["point"]]], ",.0f"),
        ]
        rows_by_tag.setdefault(row["tag"], []).append(cells)
    headings = ["arm", "items", *(metric.heading for metric in report.columns), _tokens_title(report.arms)]
    return {tag: Table([tag, *headings], rows, numbers_from=2) for tag, rows in rows_by_tag.items()}


def changes(report: Report) -> Table:
    rows = [
        [verdict.name, verdict.baseline, verdict.hit_metric, f"{verdict.rescued:,}", f"{verdict.hurt:,}"]
        for verdict in report.verdicts
        if verdict.hit_metric
    ]
    return Table(["arm", "baseline", "judged by", "rescued", "hurt"], rows, numbers_from=3)


def fingerprints(report: Report) -> Table:
    digests = ("corpus_digest", "items_digest", "result_digest")
    rows = [
        [cell["label"], cell["cell"], *((cell[name] or "-")[:16] for name in digests)]
        for cell in report.cells
    ]
    return Table(["label", "cell", "corpus", "items", "results"], rows, numbers_from=5)

"""The report's tables and notes as plain text cells, for every format to lay out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.analysis.reasons import percent
from runner.evaluation.metric import Metric
from runner.evaluation.scoring.evidence import BUDGETS
from runner.report.cautions import warnings as warnings
from runner.report.content import Report, Row

_STYLES_BY_UNIT = {"share": ".3f", "tokens": ",.0f", "ms": ",.2f", "usd": ",.4f", "count": ",.2f"}
_OF_TOOLS = ("instruction_tokens", "opening_tokens", "argument_tokens")


@dataclass(frozen=True)
class Table:
    names: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The columns before this one hold text; the rest hold numbers.
    numbers_from: int = 1

    @property
    def right(self) -> range:
        return range(self.numbers_from, len(self.names))


def number(value: Any, style: str = ".3f") -> str:
    return "-" if value is None else percent(value) if style == "%" else format(value, style)


def _table(arms: Sequence[Row], key: str, columns: Mapping[str, tuple[str, str]]) -> Table:
    rows = [[arm[key], *(number(arm[column], style) for column, style in columns.values())] for arm in arms]
    return Table(["arm", *columns], rows)


def _tokens_title(arms: Sequence[Row]) -> str:
    is_estimate = any(arm["tokens_estimated"] or arm["cost"] == "est_tokens" for arm in arms)
    return "est. tokens" if is_estimate else "tokens"


def _metric_cells(row: Row, metrics: Sequence[Metric]) -> list[str]:
    return [number(row[metric.name], _STYLES_BY_UNIT[metric.unit]) for metric in metrics]


def metric_table(title: str, arms: Sequence[Row], metrics: Sequence[Metric]) -> Table:
    rows = [[arm["name"], *_metric_cells(arm, metrics)] for arm in arms]
    return Table([title, *(metric.heading for metric in metrics)], rows)


def overview(report: Report) -> Table:
    """Quality, tokens and time in one table. A saving stands only beside its verdict."""
    titles = ["arm", "items", *(metric.heading for metric in report.columns), _tokens_title(report.arms)]
    table = Table(
        [*titles, "index ms", "p50 ms", "peak MB"], [_overview_row(report, arm) for arm in report.arms]
    )
    if not report.verdicts:
        return table
    roles = {row.baseline_point: ["-", "baseline"] for row in report.verdicts}
    roles |= {row.point: [number(row.saving, "%"), row.verdict] for row in report.verdicts}
    rows = [
        [*row, *roles.get(arm["point"], ["-", "ceiling" if arm["is_oracle"] else "baseline"])]
        for row, arm in zip(table.rows, report.arms, strict=True)
    ]
    is_money = report.metrics[report.run.rules.primary].unit == "usd"
    return Table([*table.names, "token saving" if is_money else "saving", "verdict"], rows)


def _overview_row(report: Report, arm: Row) -> list[str]:
    return [
        arm["name"],
        number(arm["items"], ",.0f"),
        *_metric_cells(arm, report.columns),
        number(arm[arm["cost"]], ",.0f"),
        number(arm["index_ms"], ",.0f"),
        number(arm["latency_p50_ms"], ",.2f"),
        number(arm["peak_memory_mb"], ",.0f"),
    ]


def quality(arms: Sequence[Row]) -> Table:
    def with_interval(arm: Row, metric: str, style: str) -> str:
        low, high = (number(arm[f"{metric}_{end}"], style) for end in ("low", "high"))
        return number(arm[metric], style) + ("" if low == "-" else f" ({low} to {high})")

    second = next((m for m in ("f1", "acc_at_1", "revoked") if any(a[m] is not None for a in arms)), None)
    metrics = list(dict.fromkeys(filter(None, [arms[0]["quality"], second])))
    rows = [
        [
            arm["arm_label"],
            with_interval(arm, arm["cost"], ",.0f"),
            *(with_interval(arm, metric, ".3f") for metric in metrics),
            "yes" if arm["on_front"] else "",
        ]
        for arm in arms
    ]
    return Table(["arm", _tokens_title(arms), *metrics, "on front"], rows)


def by_budget(arms: Sequence[Row]) -> Table | None:
    if all(arm[f"evidence_at_{BUDGETS[0]}"] is None for arm in arms):
        return None
    return _table(arms, "arm_label", {f"{budget:,}": (f"evidence_at_{budget}", ".3f") for budget in BUDGETS})


def components(report: Report) -> Table:
    parts = {"query": "query_tokens", "tool schemas": "schema_tokens", "context": "context_tokens"}
    if any(arm["fixed_tokens"] is not None for arm in report.arms):
        parts |= {column.replace("_", " ").removesuffix(" tokens"): column for column in _OF_TOOLS}
    models = list(dict.fromkeys(row["priced_as"] for row in report.costs))
    prices = {(row["point"], row["priced_as"]): row["est_usd_per_1000_queries"] for row in report.costs}
    rows = []
    for arm in (arm for arm in report.arms if arm["cost"] == "context_tokens"):
        # Only an outside tool has the parts that are left NULL here.
        tokens = [arm[column] or 0 if column in _OF_TOOLS else arm[column] for column in parts.values()]
        tokens = [None] * (len(parts) + 1) if None in tokens else [*tokens, sum(tokens)]
        money = (number(prices[arm["point"], model], ",.4f") for model in models)
        rows.append(
            [arm["name"], *(number(t, ",.1f") for t in tokens), number(arm["truncated"], ".0%"), *money]
        )
    return Table(
        ["arm", *parts, "total", "cut by budget", *(f"est. $ per 1,000 ({m})" for m in models)], rows
    )


def local_cost(report: Report) -> Table:
    arms = [arm | {"index_kb": arm["index_bytes"] and arm["index_bytes"] / 1000} for arm in report.arms]
    columns = {
        "index ms": ("index_ms", ",.0f"),
        "load ms": ("load_ms", ",.0f"),
        "CPU ms": ("cpu_ms", ",.0f"),
        "peak MB": ("peak_memory_mb", ",.0f"),
        "disk kB": ("index_kb", ",.0f"),
        **{f"search p{p} ms": (f"latency_p{p}_ms", ",.2f") for p in (50, 95, 99)},
        "render p50 ms": ("render_p50_ms", ",.2f"),
    }
    return _table(arms, "name", columns)


def slices(report: Report) -> dict[str, Table]:
    names = {arm["point"]: arm["name"] for arm in report.arms}
    costs = {arm["point"]: arm["cost"] for arm in report.arms}
    tables: dict[str, list[list[str]]] = {}
    for row in report.slices:
        scores = _metric_cells(row, report.columns)
        cells = [
            row["value"],
            names[row["point"]],
            f"{row['items']:,}",
            *scores,
            number(row[costs[row["point"]]], ",.0f"),
        ]
        tables.setdefault(row["tag"], []).append(cells)
    titles = ["arm", "items", *(metric.heading for metric in report.columns), _tokens_title(report.arms)]
    return {tag: Table([tag, *titles], rows, 2) for tag, rows in tables.items()}


def changes(report: Report) -> Table:
    rows = [
        [row.name, row.baseline, row.hit_metric, f"{row.rescued:,}", f"{row.hurt:,}"]
        for row in report.verdicts
        if row.hit_metric
    ]
    return Table(["arm", "baseline", "judged by", "rescued", "hurt"], rows, 3)


def fingerprints(report: Report) -> Table:
    digests = ("corpus_digest", "items_digest", "result_digest")
    rows = [
        [cell["label"], cell["cell"], *((cell[name] or "-")[:16] for name in digests)]
        for cell in report.cells
    ]
    return Table(["label", "cell", "corpus", "items", "results"], rows, 5)

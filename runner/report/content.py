"""Reads a report's content from the SQL views. Every output format shows this same content."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from runner.analysis.database import only_run
from runner.analysis.gate_metrics import ALL_DEFINITIONS, ANSWERED, GATE_METRICS, UNCACHED_USD
from runner.analysis.scorecards import read_scorecards
from runner.analysis.verdict import Caveat, CheckResult, Verdict
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import with_built_ins
from runner.evaluation.rules import DEFAULT_PRIMARY
from runner.evaluation.scorecard import EVIDENCE_OR_RECALL, BuiltInTable, Scorecard
from runner.io.duck import Connection, records
from runner.report.naming import Naming, name_arms, name_real_runs
from runner.store.run_record import RunRecord

# A row of a view, whose columns depend on the run's metrics.
Row = dict[str, Any]

SHOWN_CHARACTERS = 4000
DEFAULT_MAX_ITEMS = 25

_ARMS_QUERY = """
SELECT a.* EXCLUDE (config), c.* EXCLUDE (run, point)
FROM arms AS a JOIN cost_rows AS c USING (run, point) ORDER BY a.point
"""
_COSTS_QUERY = """
SELECT point, priced_as, avg(est_usd_per_1000_queries) AS est_usd_per_1000_queries
FROM costs GROUP BY ALL ORDER BY ALL
"""
# Scripts read these from the JSON report's slices, whatever the task.
_ALWAYS_SLICED = (
    "acc_at_1",
    "recall_at_10",
    "evidence",
    "recall",
    "precision",
    "context_tokens",
    "success",
    "coverage",
    "attribution",
    "est_tokens",
    "revoked",
    "survival",
    "answer_accuracy",
)
# A verdict's stored reason uses the gate's own titles for these, so they cannot change there.
_GATE_METRIC_WORDS: dict[str, dict[str, Any]] = {
    ANSWERED: {"title": "the share answered"},
    ALL_DEFINITIONS: {
        "title": "the share of definitions delivered",
        "meaning": "Where a name is defined in several places, how much of all of them was delivered.",
    },
    UNCACHED_USD: {"title": "money"},
}
_RUN_FIELDS_IN_JSON = ("run", "created", "spec", "question", "ctxbench", "rules", "source")


@dataclass(frozen=True, kw_only=True)
class NamedVerdict(Verdict):
    """A verdict with the names of its two arms."""

    name: str
    arm_label: str
    setting: str
    task: str
    baseline: str
    rescued: int | None
    hurt: int | None
    tokens_estimated: bool | None
    simulated: bool | None
    # The view's remaining columns, which only the JSON report shows.
    other_columns: Row

    def caveat(self, kind: str) -> str | None:
        return next((caveat.text for caveat in self.caveats or () if caveat.kind == kind), None)

    @classmethod
    def from_row(cls, row: Row) -> "NamedVerdict":
        values = {field.name: row[field.name] for field in fields(cls) if field.name in row}
        if row["checks"] is not None:
            values["checks"] = [CheckResult(**check) for check in row["checks"]]
            values["caveats"] = [Caveat(**caveat) for caveat in row["caveats"]]
        other_columns = {name: value for name, value in row.items() if name not in values}
        return cls(**values, other_columns=other_columns)

    def to_json(self) -> Row:
        row = asdict(self)
        del row["other_columns"]
        return row | self.other_columns


@dataclass(frozen=True)
class Report:
    question: str
    run: RunRecord
    # Keyed by point.
    scorecards: Mapping[int, Scorecard]
    verdicts: Sequence[NamedVerdict]
    # One row for each point of the grid, with the columns of `arms` and `arm_costs`. Each also has `cost`,
    # its task's token metric; `unit` and `quality`, which are the chart's two axes; and `on_front`.
    arms: Sequence[Row]
    cells: Sequence[Row]
    # Keyed by point.
    names: Mapping[int, Naming]
    slices: Sequence[Row] = ()
    changes: Sequence[Row] = ()
    costs: Sequence[Row] = ()
    relations: Sequence[Row] = ()
    # One row for each point, with its trials averaged.
    bills: Sequence[Row] = ()
    adoption: Sequence[Row] = ()
    contributors: Sequence[Row] = ()
    histories: Sequence[Row] = ()
    # One row for each point and turn.
    growth: Sequence[Row] = ()
    # For replays of logs: one row for each point.
    replays: Sequence[Row] = ()
    # One row for each candidate. Under the default workload, only a report with details has it.
    forecast: Sequence[Row] = ()
    # For a run of `compare`: the views of these names.
    differences: Sequence[Row] = ()
    unpaired: Sequence[Row] = ()

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return with_built_ins(self.run.metrics)

    @cached_property
    def arm_by_point(self) -> dict[int, Row]:
        return {arm["point"]: arm for arm in self.arms}

    @cached_property
    def cell_by_point(self) -> dict[int, Row]:
        """The cell of each point's first trial."""
        return {cell["point"]: cell for cell in reversed(self.cells)}

    def gated_metric(self, name: str, point: int) -> Metric:
        """Returns a metric that a verdict checks, with the title that suits this point's task."""
        if name == EVIDENCE_OR_RECALL:
            return self.metrics[
                "recall_at_10" if self.arm_by_point[point]["evidence"] is None else "evidence"
            ]
        if name in GATE_METRICS:
            return replace(GATE_METRICS[name], **_GATE_METRIC_WORDS[name])
        return self.metrics[name]

    def full_title(self, point: int) -> str:
        """Names an arm, with its setting if the run has several."""
        naming = self.names[point]
        return f"{naming.title} on {naming.setting}" if len(self.settings) > 1 else naming.title

    def item_word(self, arms: Sequence[Row]) -> str:
        """What these arms' items are, such as `lookup`, or else `item`."""
        words = {self.names[arm["point"]].item for arm in arms}
        return words.pop() if len(words) == 1 else "item"

    @cached_property
    def settings(self) -> dict[str, list[Row]]:
        """The arms, grouped by the settings that they ran with."""
        grouped: dict[str, list[Row]] = {}
        for arm in self.arms:
            grouped.setdefault(arm["setting"], []).append(arm)
        return grouped

    @property
    def columns(self) -> list[Metric]:
        """The metrics that the tasks put in the first table, except those that no arm has a value for."""
        names = dict.fromkeys(name for scorecard in self.scorecards.values() for name in scorecard.columns)
        primary = self.metrics.get(self.run.rules.primary)
        if primary and primary.is_quality:
            names = {primary.name: None, **names}
        return [self.metrics[name] for name in names if any(arm[name] is not None for arm in self.arms)]

    def forecast_of(self, point: int) -> Row | None:
        """The candidate's forecast, if it rests on logs."""
        return next((row for row in self.forecast if row["point"] == point and row["logged_usd"]), None)

    def arms_with_table(self, table: BuiltInTable) -> list[Row]:
        return [arm for arm in self.arms if table in self.scorecards[arm["point"]].tables]

    def to_json(self) -> Row:
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        del content["scorecards"], content["names"]
        run = self.run.to_json()
        content["run"] = {name: run[name] for name in _RUN_FIELDS_IN_JSON}
        content["verdicts"] = [verdict.to_json() for verdict in self.verdicts]
        return content


def brief_views(run: RunRecord) -> list[str]:
    """The views that a new run's report without details can read. Creating each of the others takes time."""
    tables = {table for card in run.scorecards for table in card.tables if isinstance(table, str)}
    has_forecast = "what_if" in tables or run.workload.logged_tasks or any(c.money for c in run.scorecards)
    is_needed = {
        "results": "calls" in tables,
        "histories": "history" in tables,
        "forecast": has_forecast,
        "costs": run.prices,
    }
    return ["arms", "cells", "bill", "adoption", *(view for view in is_needed if is_needed[view])]


def read_report(connection: Connection, details: bool = True, max_items: int = DEFAULT_MAX_ITEMS) -> Report:
    """With `details=False`, reads only what a sweep prints."""
    run = only_run(connection)
    scorecards = read_scorecards(connection, run)
    verdicts = [NamedVerdict.from_row(_mark_simulated(row)) for row in records(connection, "FROM verdicts")]
    arms = [_mark_simulated(row) for row in records(connection, _ARMS_QUERY)]
    for arm in arms:
        arm["cost"] = scorecards[arm["point"]].cost
    cells = [_parse_json_columns(row) for row in records(connection, "FROM cells")]
    names = name_real_runs(cells) if run.is_compare else name_arms(cells, arms)
    question = run.question or _default_question(run, verdicts, names)
    report = _with_task_rows(Report(question, run, scorecards, verdicts, arms, cells, names), connection)
    if run.prices:
        report = replace(report, costs=records(connection, _COSTS_QUERY))
    for setting_arms in report.settings.values():
        _mark_pareto_front(
            setting_arms, _charted_quality(report, setting_arms), _charted_unit(report, setting_arms)
        )
    if run.is_compare:
        differences, unpaired = (records(connection, f"FROM {view}") for view in ("differences", "unpaired"))
        return replace(report, differences=differences, unpaired=unpaired)
    return _with_details(report, connection, max_items) if details else report


def _with_task_rows(report: Report, connection: Connection) -> Report:
    if report.arms_with_table("calls"):
        report = replace(report, relations=records(connection, _read_sql("relations")))
    if report.arms_with_table("history"):
        report = replace(report, histories=records(connection, _read_sql("histories")))
    if report.arms_with_table("what_if"):
        report = replace(report, replays=records(connection, "FROM replays"))
    if (
        report.replays
        or report.run.workload.logged_tasks
        or any(card.money for card in report.scorecards.values())
    ):
        report = replace(report, forecast=records(connection, "FROM forecast"))
    if any(arm["provider"] for arm in report.arms):
        report = replace(
            report,
            bills=records(connection, _read_sql("bills")),
            adoption=records(connection, _read_sql("adoption")),
        )
    return report


def _with_details(report: Report, connection: Connection, max_items: int) -> Report:
    connection.execute(_read_sql("changes"))
    names = [
        *_ALWAYS_SLICED,
        *(metric.name for metric in report.columns),
        *(arm["cost"] for arm in report.arms),
    ]
    connection.execute("SET VARIABLE sliced_metrics = ?", [list(dict.fromkeys(names))])
    report = replace(
        report,
        slices=records(connection, _read_sql("slices")),
        changes=[_with_excerpts(row) for row in records(connection, "FROM report_changes(?)", [max_items])],
    )
    if report.verdicts and not report.forecast:
        report = replace(report, forecast=records(connection, "FROM forecast"))
    if report.histories:
        report = replace(report, growth=records(connection, _read_sql("growth")))
    if any(arm["leaked"] is not None for arm in report.arms):
        report = replace(report, contributors=records(connection, _read_sql("contributors")))
    return report


def _with_excerpts(change: Row) -> Row:
    """Cuts each text to what is shown: its start, or else the part where the gold first appears."""
    for answer in (change["baseline"], change["candidate"]):
        text = answer["text"]
        answer["text_start"] = 0
        if text is None:
            continue
        start, end = min(answer["gold_ranges"] or (), default=(0, 0))
        if SHOWN_CHARACTERS < end <= len(text):
            answer["text_start"] = max(0, start - SHOWN_CHARACTERS // 8)
        answer["text"] = text[answer["text_start"] :][:SHOWN_CHARACTERS]
    return change


def _read_sql(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")


def _parse_json_columns(cell: Row) -> Row:
    return cell | {column: json.loads(cell[column] or "null") for column in ("config", "machine", "versions")}


def _mark_simulated(row: Row) -> Row:
    if not row["simulated"]:
        return row
    return row | {column: f"{row[column]} (simulated)" for column in ("name", "arm_label")}


def _default_question(run: RunRecord, verdicts: Sequence[NamedVerdict], names: Mapping[int, Naming]) -> str:
    if not verdicts:
        return "What does each arm deliver, and at what cost?"
    baselines = " or ".join(dict.fromkeys(names[verdict.baseline_point].title for verdict in verdicts))
    claim = f"cost less than {baselines}"
    if run.rules.primary != DEFAULT_PRIMARY:
        claim = (
            f"beat {baselines} on {(with_built_ins(run.metrics) | GATE_METRICS)[run.rules.primary].heading}"
        )
    if run.is_compare:
        condition = "" if run.rules.primary == "success" else " without solving fewer tasks"
        return f"Does anything {claim}{condition}?"
    return f"Does anything {claim} without losing what the agent needs?"


def _charted_quality(report: Report, arms: Sequence[Row]) -> str:
    """Picks the quality metric that decided these arms' verdicts, or else the first gate with an interval."""
    points = {arm["point"] for arm in arms}
    names = [verdict.hit_metric for verdict in report.verdicts if verdict.point in points]
    for arm in arms:
        scorecard = report.scorecards[arm["point"]]
        for gate in (*scorecard.gates, *scorecard.spare_gates):
            names += ["evidence", "recall_at_10"] if gate == EVIDENCE_OR_RECALL else [gate]
    for name in names:
        metric = report.metrics.get(name or "")
        if metric and metric.is_quality and any(arm.get(f"{name}_low") is not None for arm in arms):
            return metric.name
    return "recall_at_10"


def _charted_unit(report: Report, arms: Sequence[Row]) -> str:
    """Money, if all the arms are priced alike and no verdict on them is in tokens."""
    if report.run.is_compare:
        return "usd"
    points = {arm["point"] for arm in arms}
    money_metrics = {arm["money_metric"] for arm in arms if arm["charged_tokens"] is not None}
    is_priced = len(money_metrics) == 1 and None not in money_metrics
    in_tokens = any(verdict.unit == "tokens" for verdict in report.verdicts if verdict.point in points)
    return "usd" if is_priced and not in_tokens else "tokens"


def _mark_pareto_front(arms: Sequence[Row], quality: str, unit: str) -> None:
    """An arm is on the Pareto front if no other has as much quality for as little cost."""
    contenders = [arm for arm in arms if arm["status"] == "ok" and not arm["is_oracle"] and not arm["broken"]]
    # An arm that declines some items has its means over easier ones.
    fewest_declined = min((arm["unsupported"] or 0 for arm in contenders), default=0)
    measured = {}
    for arm in contenders:
        cost = arm[f"charged_{unit}"]
        if (arm["unsupported"] or 0) == fewest_declined and None not in (arm[quality], cost):
            measured[arm["point"]] = (round(cost, 9), round(arm[quality], 9))
    for arm in arms:
        position = measured.get(arm["point"])
        arm["quality"] = quality
        arm["unit"] = unit
        arm["on_front"] = position is not None and not any(
            _dominates(other, position) for other in measured.values()
        )


def _dominates(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Compares two (cost, quality) pairs."""
    return first != second and first[0] <= second[0] and first[1] >= second[1]

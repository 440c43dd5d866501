"""Reads and checks the metrics and scorecard that each point declares, before any corpus is loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from runner.errors import InputError, unknown
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN, LEDGER, MEMORY, is_name_taken, with_built_ins
from runner.evaluation.scorecard import EVIDENCE_OR_RECALL, BuiltInTable, MetricTable, Scorecard
from runner.execution.loop import Loop
from runner.execution.point import Point
from runner.launcher.inputs import Inputs, has_metered_slot
from runner.tasks.task import Task


@dataclass(frozen=True)
class Declaration:
    # The option chosen in the `task` group.
    task: str
    scorecard: Scorecard
    # The name of every metric that the point's items can score.
    produces: frozenset[str]
    user_metrics: Sequence[Metric]


def declare(point: Point, inputs: Inputs) -> Declaration:
    task = inputs.task(point)
    option = point.choices["task"]
    _check_types(task, option)
    scorer_metrics = [scorer.metric for scorer in inputs.scorers(point)]
    task_metrics = [metric for metric in task.metrics if isinstance(metric, Metric)]
    user_metrics = task_metrics + scorer_metrics
    _check_names(user_metrics)

    produces = {metric.name for metric in user_metrics}
    for name in task.metrics:
        if isinstance(name, str):
            if name not in BUILT_IN:
                raise InputError(f"task={option}: {unknown('built-in metric', name, BUILT_IN)}")
            produces.add(name)
    if task.loop.supports_memory and point.has_class("memory"):
        produces.update(MEMORY)
    if has_metered_slot(point):
        produces.update(LEDGER)

    columns = [*task.scorecard.columns, *(metric.name for metric in scorer_metrics)]
    declaration = Declaration(
        option, replace(task.scorecard, columns=columns), frozenset(produces), user_metrics
    )
    _check_scorecard(declaration)
    return declaration


def all_user_metrics(declarations: Iterable[Declaration]) -> list[Metric]:
    """Returns the distinct definitions. They become columns of one view, so their names must be unique."""
    metrics = list(dict.fromkeys(metric for declared in declarations for metric in declared.user_metrics))
    _check_names(metrics)
    return metrics


def _check_types(task: Task, option: str) -> None:
    for attribute, expected in (("loop", Loop), ("scorecard", Scorecard)):
        value = getattr(task, attribute)
        if not isinstance(value, expected):
            raise InputError(
                f"task={option}: its {attribute} must be a runner.api.{expected.__name__},"
                f" not {type(value).__name__}"
            )
    lists = {
        "metrics": task.metrics,
        "scorecard's gates": task.scorecard.gates,
        "scorecard's columns": task.scorecard.columns,
        "scorecard's tables": task.scorecard.tables,
    }
    for name, value in lists.items():
        if not isinstance(value, list | tuple):
            raise InputError(f"task={option}: its {name} must be a list, not {value!r:.60}")


def _check_names(user_metrics: Sequence[Metric]) -> None:
    seen = set()
    for metric in user_metrics:
        if is_name_taken(metric.name):
            raise InputError(
                f"the metric name {metric.name!r} is already a column of the results; choose another"
            )
        if metric.name in seen:
            raise InputError(f"two metrics are named {metric.name!r}; rename one")
        seen.add(metric.name)


def _check_scorecard(declaration: Declaration) -> None:
    scorecard = declaration.scorecard
    prefix = f"task={declaration.task}: its scorecard"
    definitions = with_built_ins(declaration.user_metrics)
    for table in scorecard.tables:
        if not isinstance(table, MetricTable) and table not in get_args(BuiltInTable):
            raise InputError(f"{prefix} has an {unknown('table', str(table), get_args(BuiltInTable))}")
    for name in scorecard.metric_names:
        if name not in definitions:
            raise InputError(f"{prefix} has an {unknown('metric', str(name), declaration.produces)}")

    cost = definitions[scorecard.cost]
    if cost.name not in declaration.produces or not cost.is_cost or cost.unit != "tokens":
        raise InputError(
            f"{prefix} has the cost {cost.name}; name one of the task's metrics that counts tokens"
        )
    for name in scorecard.gates:
        if name == EVIDENCE_OR_RECALL:
            continue
        if name not in declaration.produces:
            raise InputError(f"{prefix} gates {name}, which is not among its metrics; add it to them")
        if not (definitions[name].is_quality or definitions[name].is_fault):
            raise InputError(f"{prefix} gates {name}; a default gate must be a share with a direction")
    # An arm that returns nothing has no faults, so gates on faults alone would let it win.
    if not any(name == EVIDENCE_OR_RECALL or definitions[name].is_quality for name in scorecard.gates):
        raise InputError(
            f"{prefix} gates no quality; name a share, better higher, that a cheaper arm must keep"
        )

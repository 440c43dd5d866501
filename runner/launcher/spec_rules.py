"""Reads a spec's `primary`, `gates` and `alpha`, and checks them against its tasks' metrics."""

from collections.abc import Mapping, Sequence

from runner.errors import nearest
from runner.evaluation.metric import Metric
from runner.evaluation.metrics import BUILT_IN, LEDGER, MEMORY, with_built_ins
from runner.evaluation.rules import DEFAULT_ALPHA, DEFAULT_IMPROVEMENT, DEFAULT_MARGIN, DEFAULT_PRIMARY, Rules
from runner.io.yaml_file import Trail, YamlFile
from runner.launcher.declarations import Declaration, all_user_metrics

_HOW_TO_DEFINE = (
    "name a built-in one (see docs/reference.md) or one that the task defines,"
    " or list its file from conf/metric/ in `set: {metrics: [NAME]}`"
)


def read_rules(file: YamlFile | None, declarations: Sequence[Declaration]) -> Rules:
    if file is None:
        return Rules()
    reader = _RulesReader(file, declarations)
    primary = file.value.get("primary", {"metric": DEFAULT_PRIMARY})
    metric = reader.metric(primary["metric"], ("primary", "metric"), is_primary=True)
    return Rules(
        primary=metric.name,
        improve_by=primary.get("improve_by", DEFAULT_IMPROVEMENT if metric.is_cost else 0.0),
        gates=reader.gates(metric) if "gates" in file.value else None,
        alpha=file.value.get("alpha", DEFAULT_ALPHA),
    )


class _RulesReader:
    def __init__(self, file: YamlFile, declarations: Sequence[Declaration]) -> None:
        self._file = file
        self._definitions = with_built_ins(all_user_metrics(declarations))
        # Some metrics depend on the arm, such as a memory's, so a task has the union of its points' metrics.
        self._produced: dict[str, set[str]] = {}
        for declaration in declarations:
            self._produced.setdefault(declaration.task, set()).update(declaration.produces)

    def metric(self, name: str, trail: Trail, is_primary: bool = False) -> Metric:
        if name not in self._definitions:
            closest = nearest(name, self._definitions, cutoff=0.8)
            advice = f"did you mean {closest!r}?" if closest else _HOW_TO_DEFINE
            raise self._file.error(trail, f"unknown metric {name!r}; {advice}")
        metric = self._definitions[name]
        if not metric.can_be_gated:
            raise self._file.error(
                trail,
                f"{name} cannot decide a verdict (unit: {metric.unit}, better: {metric.direction});"
                " name a share that is better higher or lower, or a cost",
            )
        # As the primary metric, this name means each task's own cost.
        if not (is_primary and name == DEFAULT_PRIMARY):
            for task, produced in self._produced.items():
                if name not in produced:
                    raise self._file.error(trail, self._not_produced_message(name, task))
        return metric

    def gates(self, primary: Metric) -> Mapping[str, float]:
        margins = {}
        for number, gate in enumerate(self._file.value["gates"]):
            trail = ("gates", number)
            metric = self.metric(gate["metric"], (*trail, "metric"))
            margin = gate.get("margin", DEFAULT_MARGIN)
            if metric.name in margins:
                raise self._file.error(trail, f"{metric.name} is gated twice; keep one")
            if not metric.is_cost and margin >= 1:
                raise self._file.error(trail, f"a margin of {margin} cannot fail (write 5 points as 0.05)")
            margins[metric.name] = margin
        if primary.is_cost and not any(_guards_a_saving(self._definitions[name]) for name in margins):
            raise self._file.error(("gates",), "a saving needs a gate on a quality, such as evidence")
        return margins

    def _not_produced_message(self, name: str, task: str) -> str:
        problem = f"task={task} does not produce {name}"
        if name in MEMORY:
            return f"{problem} here; it needs a task that ranks documents, and an arm with a memory"
        if name in LEDGER:
            return f"{problem} here; it needs a task or an arm that uses a model, such as task=explore"
        is_cost = self._definitions[name].is_cost
        usable = [
            metric.name
            for metric in self._definitions.values()
            if metric.name in self._produced[task] and metric.can_be_gated and metric.is_cost == is_cost
        ]
        return f"{problem}; use one of: {', '.join(usable)}"


def _guards_a_saving(metric: Metric) -> bool:
    """A user's fault does not: an arm that returns nothing is likely to have none of it."""
    return metric.is_quality or (metric.is_fault and metric.name in BUILT_IN)

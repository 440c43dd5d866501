"""Describes each question of a planned sweep, one task on one corpus, for working out its power."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.evaluation.metrics import with_built_ins
from runner.evaluation.scorecard import EVIDENCE_OR_RECALL

# Planning is slow to import, and `power` with no arguments does not need it.
if TYPE_CHECKING:
    from runner.execution.cell import Cell
    from runner.launcher.cost_estimate import CostEstimate
    from runner.launcher.sweep import Sweep


@dataclass(frozen=True)
class PlannedQuestion:
    title: str
    candidates: int
    alpha: float
    look: int
    # The gates on shares. How many items a cost needs depends on its spread, which only a run can tell.
    margins: Mapping[str, float]
    # The primary metric and its required gain, if it is a share.
    improvement: tuple[str, float] | None = None
    # Empty if the items are not known.
    cluster_sizes: Sequence[int] = ()
    # Set if any cell is paid for.
    cost: "CostEstimate | None" = None
    # Why the task has no items, if it has none.
    problem: str | None = None

    def dollars_for(self, items: int) -> str:
        """Words the cost of all arms and trials on this many items."""
        from runner.launcher.cost_estimate import format_dollars

        cost = self.cost
        assert cost
        if cost.unpriced:
            return "an unknown amount"
        share = items / sum(self.cluster_sizes)
        return f"about {format_dollars(cost.indexing_usd + share * (cost.usd - cost.indexing_usd))}"


def planned_questions(sweep: "Sweep") -> list[PlannedQuestion]:
    """Returns one for each task on a corpus or, where a setting such as `limit` is swept, each sample."""
    candidates = {comparison.candidate for comparison in sweep.comparisons}
    questions: defaultdict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in sweep.cells:
        questions[cell.point.choices["task"], cell.point.choices["corpus"]].append(cell)

    planned = []
    for (task, corpus), cells in questions.items():
        # A lone arm is planned as if it had a rival.
        count = max(1, len(candidates & {cell.number for cell in cells}))
        samples = defaultdict(list)
        for cell in cells:
            samples[cell.dataset.digest].append(cell)
        for sample in samples.values():
            title = f"task={task} corpus={corpus}" if sample[0].loop.uses_corpus else f"task={task}"
            if len(samples) > 1:
                settings = [word for word in sample[0].names.setting.split() if word not in title.split()]
                title = " ".join([title, *settings])
            planned.append(_describe(title, count, sample, sweep))
    return planned


def _describe(title: str, candidates: int, cells: Sequence["Cell"], sweep: "Sweep") -> PlannedQuestion:
    from runner.launcher.cost_estimate import estimate_cost, makes_paid_requests

    first = cells[0]
    rules = sweep.rules
    scorecard = sweep.scorecards[first.number]
    costs = {name for name, metric in with_built_ins(sweep.user_metrics).items() if metric.is_cost}
    primary = rules.primary_for(scorecard)
    margins = {
        "evidence" if name == EVIDENCE_OR_RECALL else name: margin
        for name, margin in rules.gates_for(scorecard).items()
        if name not in costs
    }
    paid = list({cell.key: cell for cell in cells if makes_paid_requests(cell)}.values())
    items = first.dataset.items
    return PlannedQuestion(
        title=title,
        candidates=candidates,
        alpha=rules.alpha,
        look=sweep.experiment.look or 1,
        margins=margins,
        improvement=None if primary in costs else (primary, rules.improve_by),
        cluster_sizes=list(Counter(item.cluster for item in items).values()),
        cost=estimate_cost(paid, sweep.experiment.prices) if paid else None,
        problem=None if items else first.not_applicable or first.unavailable or "the task has no items",
    )

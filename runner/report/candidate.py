"""A verdict together with what a report needs in order to describe it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from runner.analysis.verdict import CheckResult
from runner.evaluation.metric import Metric
from runner.report.content import NamedVerdict, Report, Row
from runner.report.naming import Naming
from runner.report.phrases import count

# With fewer clusters than this, bounds that settle nothing are too wide to be worth reading.
_FEW_CLUSTERS = 10


@dataclass(frozen=True)
class Candidate:
    report: Report
    verdict: NamedVerdict

    @property
    def outcome(self) -> str:
        return self.verdict.verdict

    @property
    def shown_outcome(self) -> str:
        return "costlier_win" if self.wins_at_a_higher_price else self.outcome

    @property
    def anchor(self) -> str:
        return f"verdict-{self.verdict.point}"

    @property
    def names(self) -> Naming:
        return self.report.names[self.verdict.point]

    @property
    def baseline_names(self) -> Naming:
        return self.report.names[self.verdict.baseline_point]

    @property
    def full_title(self) -> str:
        return self.report.full_title(self.verdict.point)

    @property
    def arm(self) -> Row:
        return self.report.arm_by_point[self.verdict.point]

    @property
    def baseline_arm(self) -> Row:
        return self.report.arm_by_point[self.verdict.baseline_point]

    @property
    def checks(self) -> Sequence[CheckResult]:
        return self.verdict.checks or ()

    @property
    def primary(self) -> CheckResult:
        return self.checks[0]

    @property
    def gates(self) -> list[CheckResult]:
        return [check for check in self.checks if check.role == "gate"]

    @property
    def worst_quality(self) -> CheckResult:
        return min(
            (check for check in self.checks if not self.metric(check).is_cost), key=lambda check: check.gain
        )

    @property
    def used_all_its_data(self) -> bool:
        """Whether the run's `limit` left no item out, so that raising it would change nothing."""
        limit = self.report.cell_by_point[self.verdict.point]["config"]["limit"]
        return limit is None or (self.arm["clusters"] or 0) < limit

    def metric(self, check: CheckResult) -> Metric:
        return self.report.gated_metric(check.metric, self.verdict.point)

    @property
    def saving_metric(self) -> Metric:
        """The metric that `saving` is a share of."""
        return self.report.metrics["cost_usd" if self.verdict.unit == "usd" else "context_tokens"]

    @property
    def dollars(self) -> tuple[float, float] | None:
        """The baseline's cost and the candidate's, for one item, if both are priced alike."""
        before = self.baseline_arm["charged_usd"]
        after = self.arm["charged_usd"]
        # A baseline of real runs may share other tasks with each of its candidates.
        for row in self.report.differences:
            if (row["point"], row["metric"]) == (self.verdict.point, "cost_usd"):
                before = row["baseline_mean"]
        is_alike = self.arm["money_metric"] == self.baseline_arm["money_metric"]
        return (before, after) if is_alike and before and after is not None else None

    @property
    def wins_at_a_higher_price(self) -> bool:
        """Version 1 of the rules gave a win for fewer tokens, whatever they cost."""
        if self.outcome != "win" or self.report.run.rules_version > 1 or not self.dollars:
            return False
        before, after = self.dollars
        return self.metric(self.primary).is_cost and after > before

    @property
    def is_worth_adopting(self) -> bool:
        return self.outcome == "win" and self.names.kind != "control" and not self.wins_at_a_higher_price

    def has_too_few(self, check: CheckResult) -> bool:
        is_small = (self.verdict.clusters or 0) < _FEW_CLUSTERS
        return check.outcome == "open" and (is_small or None in (check.low, check.high))

    @property
    def sample(self) -> str:
        """Such as `300 names`."""
        return count(self.verdict.clusters or 0, self.names.cluster)

    @property
    def sample_needed(self) -> str | None:
        """The sample that would settle an inconclusive verdict, in the unit that `limit` counts."""
        verdict = self.verdict
        if not (verdict.items_needed and verdict.items and verdict.clusters):
            return None
        return count(math.ceil(verdict.items_needed * verdict.clusters / verdict.items), self.names.cluster)


def candidates_of(report: Report) -> list[Candidate]:
    return [Candidate(report, verdict) for verdict in report.verdicts]

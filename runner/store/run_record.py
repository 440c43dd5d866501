"""The record of one run: the exact cells that it used, and the rules that judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.evaluation.metric import Metric
from runner.evaluation.rules import Rules
from runner.evaluation.scorecard import Scorecard
from runner.evaluation.workload import Workload
from runner.store.record import StoredRecord


@dataclass(frozen=True)
class CellNames:
    """A cell's names within one run. Other runs may name the same cell differently."""

    overrides: Mapping[str, str]
    # The arm, with all its overrides.
    label: str
    # The arm, with only those overrides of its slots that vary within the run.
    arm_label: str
    # Everything else that varies within the run. Arms are compared only within one setting.
    setting: str

    @property
    def name(self) -> str:
        return f"{self.arm_label} {self.setting}".strip()


class PinnedCell(StoredRecord):
    cell: str
    manifest_sha256: str
    reused: bool
    # The point's number in the grid, which its trials share.
    point: int
    trial: int
    # As in `CellNames`.
    name: str
    overrides: Mapping[str, str]
    label: str
    arm_label: str
    setting: str
    # The option chosen in each group.
    choices: Mapping[str, str]
    # An index into the run's scorecards.
    scorecard: int = 0


@dataclass(frozen=True)
class Comparison:
    """Two points, by their number in the grid."""

    candidate: int
    baseline: int


@dataclass(frozen=True)
class Look:
    """How many samples a comparison has been put to, and the digests by which a later run recognises it."""

    # The candidate's number in the grid.
    point: int
    # 1 for the first sample.
    number: int
    # The two arms, the task and the corpus.
    comparison: str
    # The items, and a live model's replies.
    sample: str
    # Where the task's own file lies, and one of its items.
    source: str
    item: str
    # True if the user gave the number, which then says nothing about the stored runs.
    is_stated: bool = False


@dataclass(frozen=True)
class RequiredVerdict:
    point: int
    # The point must get one of these, or the command exits 1.
    verdicts: Sequence[str]


class RunRecord(StoredRecord):
    run: str
    created: str
    # The version of ctxbench.
    ctxbench: str
    # The commit, and a digest of any uncommitted change, of `ctxbench` and of the user's `project`.
    source: Mapping[str, Mapping[str, str | None]]
    spec: str | None
    question: str | None
    rules: Rules
    # The spec's own prices, by model.
    prices: Mapping[str, Mapping[str, Any]]
    comparisons: Sequence[Comparison]
    require: Sequence[RequiredVerdict]
    cells: Sequence[PinnedCell]
    # Empty in a run of release 7e208f8.
    scorecards: Sequence[Scorecard] = ()
    # The definitions of the user's metrics, so that the run can be read without the user's code.
    metrics: Sequence[Metric] = ()
    # A run that does not record its version of the rules has the first.
    rules_version: int = 1
    workload: Workload = Workload()
    # One for each comparison whose cells all ran. Empty under version 1 of the rules.
    looks: Sequence[Look] = ()
    # True for a run of `audit`, whose one cell holds trajectories in place of items.
    is_audit: bool = False
    # True for a run of `compare`, whose arms ran elsewhere and need not have the same items.
    is_compare: bool = False

    def look_at(self, comparison: Comparison) -> int:
        return next((look.number for look in self.looks if look.point == comparison.candidate), 1)

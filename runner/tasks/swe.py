"""The swe task: an agent fixes bugs, and tests that run in a fresh checkout decide whether it succeeded."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runner.contract import FAILURES, Corpus, Hit, Message, ToolCall
from runner.corpora.snapshot import Snapshot, changed_paths
from runner.errors import CellFailed, InputError, one_line
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import AGENT, EVIDENCE, RANKING
from runner.evaluation.scoring.evidence import measure_evidence
from runner.evaluation.scoring.ranking import ranking_scores
from runner.execution.agent.agent_task import AgentDataset, AgentOutcome, AgentTask, StopCheck
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation, ToolError, built_in_tool
from runner.execution.agent.workspace import Workspace
from runner.execution.cell import Cell
from runner.io.digests import value_digest
from runner.io.folders import existing_path
from runner.models.recorded import ScriptedModel
from runner.models.tokenizers.truncation import TokenTruncator
from runner.store.rows import Result
from runner.tasks import scorecards
from runner.tasks.checking import CheckRunner, apply_replacements, protected_workspace
from runner.tasks.loops.agent import AGENT_LOOP
from runner.tasks.swe_file import Bug, Replacement, read_bugs
from runner.tasks.task import Task


@dataclass(frozen=True)
class Swe(Task):
    loop = AGENT_LOOP
    metrics = (*AGENT, *RANKING, *EVIDENCE, "coverage")
    scorecard = scorecards.SWE

    prompts: Mapping[str, str]
    path: str | None = None
    timeout: float = 120
    prefix: Sequence[str] | str | None = None
    python: str | None = None
    max_steps: int = 40
    max_tokens: int | None = None
    max_usd: float | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        shipped_path = Path(__file__).with_name("swe_django.yaml")
        path = shipped_path if self.path is None else existing_path("task.path", self.path)
        bugs = {}
        snapshots = {}
        items = []
        for record, bug in read_bugs(path):
            try:
                broken = _plant_bug(bug, snapshot)
            except ToolError as error:
                if self.path is None:
                    raise InputError(
                        "the shipped tasks need corpus=django; for another corpus, set task.path to your own"
                    ) from error
                raise record.error(f"task {bug.id!r} does not apply to the corpus: {error}") from error
            bugs[bug.id] = bug
            snapshots[bug.id] = broken
            gold = _gold_spans(bug, broken.corpus)
            items.append(Item(bug.id, bug.issue, gold, bug.cluster, snapshot=bug.id))
        check_runner = CheckRunner.from_settings(self.prefix, self.python, self.timeout)
        limits = Limits(self.max_steps, self.max_tokens, self.max_usd)
        agent_task = _SweAgentTask(limits, self.prompts, bugs, check_runner)
        return AgentDataset(items, "tests", snapshots=snapshots, agent_task=agent_task)


def _plant_bug(bug: Bug, snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with the bug in it. Raises `ToolError` if the bug, tests or fix do not apply."""
    broken = apply_replacements(_unprotected_workspace(snapshot), bug.bug)
    # The tree may have a copy of a hidden test that the corpus leaves out.
    workspace = _unprotected_workspace(broken)
    copies = [
        path for path, text in bug.tests.items() if path not in broken.corpus and workspace.text(path) == text
    ]
    if copies:
        workspace.put(dict.fromkeys(copies))
        broken = workspace.snapshot
    # Dry runs: the test files must be possible to create, and the fix must apply.
    new_test_files = [Replacement(path, "", "") for path in bug.tests if workspace.text(path) is None]
    apply_replacements(_unprotected_workspace(broken), new_test_files)
    apply_replacements(_create_workspace(bug, broken), bug.fix)
    return broken


def _unprotected_workspace(snapshot: Snapshot) -> Workspace:
    return Workspace(snapshot, lambda path: False)


def _create_workspace(bug: Bug, snapshot: Snapshot) -> Workspace:
    return protected_workspace(snapshot, [bug], bug.protect)


def _gold_spans(bug: Bug, corpus: Corpus) -> tuple[Gold, ...]:
    """Returns the lines that the reference fix replaces."""
    gold = []
    for replacement in bug.fix:
        if replacement.path not in corpus or not replacement.old:
            continue
        before, match, _ = corpus[replacement.path].text.partition(replacement.old)
        if match:
            start = before.count("\n") + 1
            end = start + match.removesuffix("\n").count("\n")
            gold.append(Gold(replacement.path, start, end))
    return tuple(gold)


@dataclass
class _SweAgentTask(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    bugs: Mapping[str, Bug]
    check_runner: CheckRunner
    _verified_ids: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digest = value_digest([asdict(bug) for bug in self.bugs.values()])
        self.runs_code = True

    def system_prompt(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["issue"].replace("{query}", item.query)

    def create_workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return _create_workspace(self.bugs[item.id], snapshot)

    def tools(self, item: Item, workspace: Workspace, check_stop: StopCheck) -> list[AgentTool]:
        def run_test() -> Observation:
            return Observation(
                self.check_runner.run(self.bugs[item.id], workspace.snapshot, check_stop).output
            )

        return [built_in_tool("edit", workspace.edit, changes_files=True), built_in_tool("test", run_test)]

    def reference_model(self) -> ScriptedModel:
        return ScriptedModel("reference", {name: _reference_replies(bug) for name, bug in self.bugs.items()})

    def verify(self, cell: Cell, check_stop: StopCheck) -> None:
        for item in cell.dataset.items:
            if item.id not in self._verified_ids:
                self._verify_tests(self.bugs[item.id], cell.snapshot_of(item), check_stop)
                self._verified_ids.add(item.id)

    def _verify_tests(self, bug: Bug, broken: Snapshot, check_stop: StopCheck) -> None:
        """The tests must fail before the reference fix, and pass after it."""
        if self.check_runner.run(bug, broken, check_stop).passed:
            raise CellFailed(f"task {bug.id!r} passes its tests without a fix; make them fail on the bug")
        fixed = apply_replacements(_create_workspace(bug, broken), bug.fix)
        result = self.check_runner.run(bug, fixed, check_stop)
        if not result.passed:
            output_tail = one_line(result.output)[-400:]
            raise CellFailed(f"task {bug.id!r} fails even with its reference fix: {output_tail}")

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check_stop: StopCheck) -> Result:
        status = outcome.turn_result.status
        before = cell.snapshot_of(item)
        after = outcome.workspace.snapshot
        edited_paths = [] if status in FAILURES else changed_paths(before, after)
        # Without an edit there is no need to run the tests, because `verify` has shown that they fail.
        is_fixed = bool(edited_paths) and self.check_runner.run(self.bugs[item.id], after, check_stop).passed
        truncator = TokenTruncator(outcome.delivered, cell.tokenizer)
        evidence = measure_evidence(
            item, before.corpus, outcome.hits, truncator, len(outcome.delivered), outcome.framing
        )
        scores = {
            **outcome.measures,
            **ranking_scores(edited_paths, item.qrels),
            **evidence.scores,
            "coverage": float(bool(edited_paths)),
            "success": float(is_fixed),
        }
        if status == "ok" and not edited_paths:
            status = "empty"
        hits = [Hit(path, via="edit") for path in edited_paths]
        return Result(
            item,
            status,
            outcome.turn_result.reason,
            hits,
            outcome.delivered,
            scores,
            gold_ranges=evidence.gold_ranges,
        )


def _reference_replies(bug: Bug) -> list[Message]:
    calls = [
        ToolCall(f"fix_{index}", "edit", json.dumps(asdict(replacement)))
        for index, replacement in enumerate(bug.fix)
    ]
    return [Message("assistant", calls=calls), Message("assistant", "Fixed.")]

"""Bugs for an agent to fix. Tests decide, in a checkout made for each run of them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runner.contract import FAILURES, Corpus, Hit, Message, ToolCall
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.errors import CellFailed, InputError, one_line
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import AGENT, EVIDENCE, RANKING
from runner.evaluation.scoring.evidence import evidence_scores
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
        ours = Path(__file__).with_name("swe_django.yaml")
        bugs, items, snapshots = {}, [], {}
        for record, bug in read_bugs(ours if self.path is None else existing_path("task.path", self.path)):
            try:
                snapshots[bug.id] = broken = apply_replacements(
                    Workspace(snapshot, lambda path: False), bug.bug
                )
                tests = [Replacement(path, "", "") for path in bug.tests if path not in broken.corpus]
                apply_replacements(Workspace(broken, lambda path: False), tests)
                apply_replacements(_workspace(bug, broken), bug.fix)
            except ToolError as error:
                if self.path is None:
                    raise InputError(
                        "the shipped tasks need corpus=django; give your own in task.path"
                    ) from error
                raise record.error(f"task {bug.id!r} does not fit the corpus: {error}") from error
            bugs[bug.id] = bug
            items.append(Item(bug.id, bug.issue, _gold(bug, broken.corpus), bug.cluster, snapshot=bug.id))
        runner = CheckRunner.of(self.prefix, self.python, self.timeout)
        agent_task = _Fixing(
            Limits(self.max_steps, self.max_tokens, self.max_usd), self.prompts, bugs, runner
        )
        return AgentDataset(items, "tests", snapshots=snapshots, agent_task=agent_task)


def _workspace(bug: Bug, snapshot: Snapshot) -> Workspace:
    return protected_workspace(snapshot, [bug], bug.protect)


def _gold(bug: Bug, corpus: Corpus) -> tuple[Gold, ...]:
    """The lines that the reference fix replaces."""
    gold = []
    for change in (change for change in bug.fix if change.path in corpus and change.old):
        before, found, _ = corpus[change.path].text.partition(change.old)
        if found:
            first = before.count("\n") + 1
            gold.append(Gold(change.path, first, first + found.removesuffix("\n").count("\n")))
    return tuple(gold)


@dataclass
class _Fixing(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    bugs: Mapping[str, Bug]
    tester: CheckRunner
    _verified: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digest, self.runs_code = value_digest(list(map(asdict, self.bugs.values()))), True

    def system(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["issue"].replace("{query}", item.query)

    def workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return _workspace(self.bugs[item.id], snapshot)

    def tools(self, item: Item, workspace: Workspace, check: StopCheck) -> list[AgentTool]:
        def test() -> Observation:
            return Observation(self.tester.run(self.bugs[item.id], workspace.corpus, check)[1])

        return [built_in_tool("edit", workspace.edit, changes_files=True), built_in_tool("test", test)]

    def reference(self) -> ScriptedModel:
        def replies(bug: Bug) -> list[Message]:
            edits = [ToolCall(f"fix_{n}", "edit", json.dumps(asdict(c))) for n, c in enumerate(bug.fix)]
            return [Message("assistant", calls=edits), Message("assistant", "Fixed.")]

        return ScriptedModel("reference", {name: replies(bug) for name, bug in self.bugs.items()})

    def verify(self, cell: Cell, check: StopCheck) -> None:
        for item in (item for item in cell.dataset.items if item.id not in self._verified):
            bug, broken = self.bugs[item.id], cell.snapshot_of(item)
            if self.tester.run(bug, broken.corpus, check)[0]:
                raise CellFailed(f"task {bug.id!r} passes its tests untouched, so they check nothing")
            passes, said = self.tester.run(
                bug, apply_replacements(_workspace(bug, broken), bug.fix).corpus, check
            )
            if not passes:
                raise CellFailed(
                    f"task {bug.id!r} fails even with its reference fix: {one_line(said)[-400:]}"
                )
            self._verified.add(item.id)

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check: StopCheck) -> Result:
        ending, before, after = outcome.ending, cell.snapshot_of(item).corpus, outcome.workspace.corpus
        edited = [] if ending.status in FAILURES else changed_ids(before, after)
        truncator = TokenTruncator(outcome.delivered, cell.tokenizer)
        scores = {
            **outcome.measures,
            **ranking_scores(edited, item.qrels),
            **evidence_scores(item, before, outcome.hits, truncator, len(outcome.delivered)),
            "coverage": float(bool(edited)),
            # `verify` has shown that the tests fail without an edit.
            "success": float(bool(edited) and self.tester.run(self.bugs[item.id], after, check)[0]),
        }
        status = "empty" if ending.status == "ok" and not edited else ending.status
        hits = [Hit(name, via="edit") for name in edited]
        return Result(item, status, ending.reason, hits, outcome.delivered, scores)

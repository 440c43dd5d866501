"""Many turns of real work in one workspace. After each, a command may check it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from runner.contract import FAILURES, Corpus, Document, Hit, Message, ToolCall
from runner.corpora.languages import language_of
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.errors import CellFailed, one_line
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import AGENT, HISTORY
from runner.execution.agent.agent_task import AgentDataset, AgentOutcome, AgentTask, StopCheck
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation, ToolError, built_in_tool
from runner.execution.agent.workspace import Workspace
from runner.execution.cell import Cell
from runner.io.digests import value_digest
from runner.io.folders import existing_path
from runner.models.recorded import ScriptedModel
from runner.store.rows import Result
from runner.tasks import scorecards
from runner.tasks.checking import CheckRunner, apply_replacements, protected_workspace
from runner.tasks.conversation import checked_replay_settings
from runner.tasks.loops.agent import AGENT_LOOP
from runner.tasks.scenario_file import ScenarioScript, Turn, read_scenarios
from runner.tasks.task import Task


@dataclass(frozen=True)
class Scenario(Task):
    loop = AGENT_LOOP
    metrics = (*AGENT, *HISTORY)
    scorecard = scorecards.SCENARIO

    system: str
    path: str | None = None
    timeout: float = 120
    prefix: Sequence[str] | str | None = None
    python: str | None = None
    max_steps: int = 20
    max_tokens: int | None = None
    max_usd: float | None = None
    priced_as: str | None = None
    cache_min: int = 1024

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        ours = Path(__file__).with_name("scenario.yaml")
        scenarios, snapshots = {}, {}
        for record, scenario in read_scenarios(
            ours if self.path is None else existing_path("task.path", self.path)
        ):
            own = Corpus(Document(name, text, language_of(name)) for name, text in scenario.files.items())
            scenarios[scenario.id], snapshots[scenario.id] = (
                scenario,
                Snapshot(own) if scenario.files else snapshot,
            )
            try:
                apply_replacements(
                    _workspace(scenario, snapshots[scenario.id]),
                    (e for turn in scenario.turns for e in turn.edits),
                )
            except ToolError as error:
                raise record.error(f"the edits of {scenario.id!r} do not fit its files: {error}") from error
        limits, tester = (
            Limits(self.max_steps, self.max_tokens, self.max_usd),
            CheckRunner.of(self.prefix, self.python, self.timeout),
        )
        return AgentDataset(
            [
                Item(name, scenario.turns[0].say, (), name, snapshot=name)
                for name, scenario in scenarios.items()
            ],
            "checks",
            snapshots=snapshots,
            agent_task=_Working(limits, self.system, scenarios, tester),
            replay_settings=checked_replay_settings(self.priced_as, self.cache_min),
        )


def _workspace(scenario: ScenarioScript, snapshot: Snapshot) -> Workspace:
    # A check may run the very file that the agent is to write, so naming a file does not protect it.
    return protected_workspace(
        snapshot, [replace(turn, command=()) for turn in scenario.turns], scenario.protect
    )


@dataclass
class _Working(AgentTask):
    limits: Limits
    prompt: str
    scenarios: Mapping[str, ScenarioScript]
    tester: CheckRunner
    _verified: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digest, self.runs_code = value_digest(list(map(asdict, self.scenarios.values()))), True

    def system(self, k: int) -> str:
        return self.prompt

    def question(self, item: Item) -> str:
        return item.query

    def turns(self, item: Item) -> list[Item]:
        return [replace(item, query=turn.say) for turn in self.scenarios[item.id].turns]

    def workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return _workspace(self.scenarios[item.id], snapshot)

    def tools(self, item: Item, workspace: Workspace, check: StopCheck) -> list[AgentTool]:
        """The checks are hidden, since a failure would tell the agent what it has forgotten."""
        own = Turn("", self.scenarios[item.id].test, {}, None, ())
        test = built_in_tool("test", lambda: Observation(self.tester.run(own, workspace.corpus, check)[1]))
        return [built_in_tool("edit", workspace.edit, changes_files=True), *[test] * bool(own.command)]

    def after_turn(self, item: Item, turn: int, workspace: Workspace, check: StopCheck) -> dict[str, float]:
        ended = self.scenarios[item.id].turns[turn - 1]
        return (
            {f"check.{turn}": float(self.tester.run(ended, workspace.corpus, check)[0])}
            if ended.command
            else {}
        )

    def reference(self) -> ScriptedModel:
        return ScriptedModel(
            "reference", {name: [*_replies(scenario)] for name, scenario in self.scenarios.items()}
        )

    def verify(self, cell: Cell, check: StopCheck) -> None:
        for item in (item for item in cell.dataset.items if item.id not in self._verified):
            scenario = self.scenarios[item.id]
            workspace = _workspace(scenario, cell.snapshot_of(item))
            for number, turn in enumerate(scenario.turns if any(t.edits for t in scenario.turns) else (), 1):
                place, before = f"turn {number} of {scenario.id!r}", workspace.corpus
                after = apply_replacements(workspace, turn.edits).corpus
                if turn.command and turn.edits and self.tester.run(turn, before, check)[0]:
                    raise CellFailed(f"{place} passes its check without its edits, so that checks nothing")
                if turn.command and not (ran := self.tester.run(turn, after, check))[0]:
                    raise CellFailed(
                        f"{place} fails its check even with its edits: {one_line(ran[1])[-400:]}"
                    )
            self._verified.add(item.id)

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check: StopCheck) -> Result:
        ending, turns = outcome.ending, self.scenarios[item.id].turns
        passed = [outcome.measures.get(f"check.{n}", 0) for n, turn in enumerate(turns, 1) if turn.command]
        scores = dict(outcome.measures)
        if passed:
            scores["success"] = 0 if ending.status in FAILURES else sum(passed) / len(passed)
        edited = changed_ids(cell.snapshot_of(item).corpus, outcome.workspace.corpus)
        hits = [Hit(name, via="edit") for name in edited]
        return Result(item, ending.status, ending.reason, hits, outcome.delivered, scores)


def _replies(scenario: ScenarioScript) -> Iterator[Message]:
    """In each turn: read what is to be changed, change it, and say so."""
    for number, turn in enumerate(scenario.turns, 1):
        reads = [{"path": path} for path in dict.fromkeys(edit.path for edit in turn.edits if edit.old)]
        for tool, given in (("read", reads), ("edit", list(map(asdict, turn.edits)))):
            calls = [ToolCall(f"{tool}_{number}_{n}", tool, json.dumps(a)) for n, a in enumerate(given)]
            yield from [Message("assistant", calls=calls)] * bool(calls)
        yield Message("assistant", "Done." if turn.edits else "Noted.")

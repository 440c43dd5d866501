"""The scenario task: many turns of work in one workspace, each optionally checked by a command."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from runner.contract import FAILURES, Corpus, Document, Hit, Message, ToolCall
from runner.corpora.languages import language_of
from runner.corpora.snapshot import Snapshot, changed_paths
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
from runner.tasks.conversation import build_replay_settings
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
    cache_min: int | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        shipped_path = Path(__file__).with_name("scenario.yaml")
        path = shipped_path if self.path is None else existing_path("task.path", self.path)
        scenarios = {}
        snapshots = {}
        items = []
        for record, scenario in read_scenarios(path):
            start = _starting_snapshot(scenario, snapshot)
            reference_edits = [edit for turn in scenario.turns for edit in turn.edits]
            try:
                apply_replacements(_create_workspace(scenario, start), reference_edits)
            except ToolError as error:
                raise record.error(
                    f"the edits of {scenario.id!r} do not apply to its files: {error}"
                ) from error
            scenarios[scenario.id] = scenario
            snapshots[scenario.id] = start
            items.append(Item(scenario.id, scenario.turns[0].say, (), scenario.id, snapshot=scenario.id))
        limits = Limits(self.max_steps, self.max_tokens, self.max_usd)
        check_runner = CheckRunner.from_settings(self.prefix, self.python, self.timeout)
        return AgentDataset(
            items,
            "checks",
            snapshots=snapshots,
            agent_task=_ScenarioAgentTask(limits, self.system, scenarios, check_runner),
            replay_settings=build_replay_settings(self.priced_as, self.cache_min),
        )


def _starting_snapshot(scenario: ScenarioScript, loaded_snapshot: Snapshot) -> Snapshot:
    if not scenario.files:
        return loaded_snapshot
    return Snapshot(Corpus(Document(path, text, language_of(path)) for path, text in scenario.files.items()))


def _create_workspace(scenario: ScenarioScript, snapshot: Snapshot) -> Workspace:
    # A check may run the file that the agent has to write, so files named in commands are not protected.
    checks = [replace(turn, command=()) for turn in scenario.turns]
    return protected_workspace(snapshot, checks, scenario.protect)


@dataclass
class _ScenarioAgentTask(AgentTask):
    limits: Limits
    prompt: str
    scenarios: Mapping[str, ScenarioScript]
    check_runner: CheckRunner
    _verified_ids: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digest = value_digest([asdict(scenario) for scenario in self.scenarios.values()])
        self.runs_code = True

    def system_prompt(self, k: int) -> str:
        return self.prompt

    def question(self, item: Item) -> str:
        return item.query

    def turns(self, item: Item) -> list[Item]:
        return [replace(item, query=turn.say) for turn in self.scenarios[item.id].turns]

    def create_workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return _create_workspace(self.scenarios[item.id], snapshot)

    def tools(self, item: Item, workspace: Workspace, check_stop: StopCheck) -> list[AgentTool]:
        """The agent cannot run the turns' checks, because a failure would remind it of what it forgot."""
        visible_test = Turn(say="", command=self.scenarios[item.id].test, tests={}, expect=None, edits=())

        def run_test() -> Observation:
            return Observation(self.check_runner.run(visible_test, workspace.snapshot, check_stop).output)

        tools = [built_in_tool("edit", workspace.edit, changes_files=True)]
        if visible_test.command:
            tools.append(built_in_tool("test", run_test))
        return tools

    def score_turn(
        self, item: Item, turn_number: int, workspace: Workspace, check_stop: StopCheck
    ) -> dict[str, float]:
        turn = self.scenarios[item.id].turns[turn_number - 1]
        if not turn.command:
            return {}
        result = self.check_runner.run(turn, workspace.snapshot, check_stop)
        return {f"check.{turn_number}": float(result.passed)}

    def reference_model(self) -> ScriptedModel:
        return ScriptedModel(
            "reference",
            {name: list(_reference_replies(scenario)) for name, scenario in self.scenarios.items()},
        )

    def verify(self, cell: Cell, check_stop: StopCheck) -> None:
        for item in cell.dataset.items:
            if item.id in self._verified_ids:
                continue
            scenario = self.scenarios[item.id]
            if any(turn.edits for turn in scenario.turns):
                self._verify_checks(scenario, cell.snapshot_of(item), check_stop)
            self._verified_ids.add(item.id)

    def _verify_checks(self, scenario: ScenarioScript, snapshot: Snapshot, check_stop: StopCheck) -> None:
        """Each turn's check must fail before the turn's reference edits, and pass after them."""
        workspace = _create_workspace(scenario, snapshot)
        for number, turn in enumerate(scenario.turns, 1):
            before = workspace.snapshot
            after = apply_replacements(workspace, turn.edits)
            if not turn.command:
                continue
            label = f"turn {number} of {scenario.id!r}"
            if turn.edits and self.check_runner.run(turn, before, check_stop).passed:
                raise CellFailed(f"{label} passes its check without its edits; make the check depend on them")
            result = self.check_runner.run(turn, after, check_stop)
            if not result.passed:
                output_tail = one_line(result.output)[-400:]
                raise CellFailed(f"{label} fails its check even with its edits: {output_tail}")

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check_stop: StopCheck) -> Result:
        status = outcome.turn_result.status
        check_scores = [
            outcome.measures.get(f"check.{number}", 0)
            for number, turn in enumerate(self.scenarios[item.id].turns, 1)
            if turn.command
        ]
        scores = dict(outcome.measures)
        if check_scores:
            scores["success"] = 0 if status in FAILURES else sum(check_scores) / len(check_scores)
        edited_paths = changed_paths(cell.snapshot_of(item), outcome.workspace.snapshot)
        hits = [Hit(path, via="edit") for path in edited_paths]
        return Result(item, status, outcome.turn_result.reason, hits, outcome.delivered, scores)


def _reference_replies(scenario: ScenarioScript) -> Iterator[Message]:
    """In each turn, the reference reads the files that it will change, edits them, and replies."""
    for number, turn in enumerate(scenario.turns, 1):
        paths_to_read = dict.fromkeys(edit.path for edit in turn.edits if edit.old)
        if paths_to_read:
            yield _tool_call_message("read", number, [{"path": path} for path in paths_to_read])
        if turn.edits:
            yield _tool_call_message("edit", number, [asdict(edit) for edit in turn.edits])
        yield Message("assistant", "Done." if turn.edits else "Noted.")


def _tool_call_message(tool: str, turn_number: int, arguments_by_call: Sequence[dict[str, str]]) -> Message:
    calls = [
        ToolCall(f"{tool}_{turn_number}_{index}", tool, json.dumps(arguments))
        for index, arguments in enumerate(arguments_by_call)
    ]
    return Message("assistant", calls=calls)

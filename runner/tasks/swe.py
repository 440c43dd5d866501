"""The swe task: an agent fixes bugs, and tests that run in a fresh checkout decide whether it succeeded."""

import json
import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runner.contract import FAILURES, Corpus, Hit, Message, ToolCall
from runner.corpora.snapshot import Snapshot, changed_paths, without_file
from runner.errors import CellFailed, InputError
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
from runner.tasks.checking import CheckRunner
from runner.tasks.loops.agent import AGENT_LOOP
from runner.tasks.mining.replacements import differing_spans, split_lines
from runner.tasks.swe_file import Bug, read_bugs
from runner.tasks.swe_setup import PreparedBug, prepare_bug, snapshot_at_commit
from runner.tasks.task import Task

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 15
# It is not a field of the task, which must be possible to send to a cluster.
_VERIFY_LOCK = threading.Lock()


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
        items = []
        for record, bug in read_bugs(path):
            try:
                start = (
                    without_file(snapshot_at_commit(snapshot, bug.commit), path) if bug.commit else snapshot
                )
                later = snapshot_at_commit(snapshot, bug.tests_from) if bug.tests_from else None
                bugs[bug.id] = prepare_bug(bug, start, later)
            except (ToolError, InputError) as error:
                if self.path is None and isinstance(error, ToolError):
                    raise InputError(
                        "the shipped tasks need corpus=django; for another corpus, set task.path to your own"
                    ) from error
                raise record.error(f"task {bug.id!r} does not apply to the corpus: {error}") from error
            gold = _gold_spans(bug, bugs[bug.id].broken.corpus)
            items.append(Item(bug.id, bug.issue, gold, bug.cluster, snapshot=bug.id))
        snapshots = {name: prepared.broken for name, prepared in bugs.items()}
        check_runner = CheckRunner.from_settings(self.prefix, self.python, self.timeout)
        limits = Limits(self.max_steps, self.max_tokens, self.max_usd)
        agent_task = _SweAgentTask(limits, self.prompts, bugs, check_runner)
        return AgentDataset(items, "tests", snapshots=snapshots, agent_task=agent_task)


def _gold_spans(bug: Bug, corpus: Corpus) -> tuple[Gold, ...]:
    """Returns the lines that the reference fix replaces."""
    gold = []
    for replacement in bug.fix:
        if replacement.path not in corpus or not replacement.old:
            continue
        before, match, _ = corpus[replacement.path].text.partition(replacement.old)
        if not match:
            continue
        start = before.count("\n") + 1
        if not bug.commit:
            gold.append(Gold(replacement.path, start, start + match.removesuffix("\n").count("\n")))
            continue
        # A mined edit has unchanged lines too, only to make it unique. An insertion gets the line before it.
        for first, end, _, _ in differing_spans(split_lines(match), split_lines(replacement.new)):
            last = max(1, start + end - 1)
            gold.append(Gold(replacement.path, min(start + first, last), last))
    return tuple(dict.fromkeys(gold))


@dataclass
class _SweAgentTask(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    bugs: Mapping[str, PreparedBug]
    check_runner: CheckRunner
    # What is wrong with each task that has been checked, if anything.
    _problems: dict[str, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.digest = value_digest([prepared.bug.digest_fields for prepared in self.bugs.values()])
        self.runs_code = True

    def system_prompt(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["issue"].replace("{query}", item.query)

    def python_path(self, item: Item) -> Sequence[str]:
        return self.bugs[item.id].bug.pythonpath

    def create_workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return self.bugs[item.id].workspace()

    def tools(self, item: Item, workspace: Workspace, check_stop: StopCheck) -> list[AgentTool]:
        def run_test() -> Observation:
            return Observation(
                self.bugs[item.id].run_for_agent(self.check_runner, workspace.snapshot, check_stop).output
            )

        return [built_in_tool("edit", workspace.edit, changes_files=True), built_in_tool("test", run_test)]

    def reference_model(self) -> ScriptedModel:
        bugs = [prepared.bug for prepared in self.bugs.values()]
        return ScriptedModel("reference", {bug.id: _reference_replies(bug) for bug in bugs})

    def verify(self, cell: Cell, check_stop: StopCheck) -> None:
        """The cells of a sweep share this object, so each task is checked once, however many arms run."""
        items = cell.dataset.items
        logged_at = time.monotonic()
        for number, item in enumerate(items, 1):
            with _verifying(check_stop):
                if item.id not in self._problems:
                    if time.monotonic() - logged_at > _SECONDS_BETWEEN_LINES:
                        logged_at = time.monotonic()
                        log.info("checking task %d of %d against its reference fix", number, len(items))
                    self._problems[item.id] = self.bugs[item.id].problem(self.check_runner, check_stop)
            if problem := self._problems[item.id]:
                raise CellFailed(f"task {item.id!r} {problem}")

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check_stop: StopCheck) -> Result:
        status = outcome.turn_result.status
        before = cell.snapshot_of(item)
        after = outcome.workspace.snapshot
        edited_paths = [] if status in FAILURES else changed_paths(before, after)
        # Without an edit there is no need to run the tests, because `verify` has shown that they fail.
        tests = self.bugs[item.id].run(self.check_runner, after, check_stop) if edited_paths else None
        is_fixed = tests is not None and tests.passed
        outcome.keep("tests.txt", tests.output if tests else "not run, since no source file was edited\n")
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


@contextmanager
def _verifying(check_stop: StopCheck) -> Iterator[None]:
    while not _VERIFY_LOCK.acquire(timeout=0.1):
        check_stop()
    try:
        yield
    finally:
        _VERIFY_LOCK.release()


def _reference_replies(bug: Bug) -> list[Message]:
    calls = [
        ToolCall(f"fix_{index}", "edit", json.dumps(asdict(replacement)))
        for index, replacement in enumerate(bug.fix)
    ]
    return [Message("assistant", calls=calls), Message("assistant", "Fixed.")]

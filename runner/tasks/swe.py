"""Bugs for an agent to fix. Tests decide, in a checkout made for each run of them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runner.agent.brief import Brief, Check, Outcome
from runner.agent.limits import Limits
from runner.agent.tools import Misuse, Observation, Tool, built_in
from runner.agent.workspace import Workspace
from runner.contract import FAILURES, Corpus, Hit, Message, ToolCall
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.digests import value_digest
from runner.errors import CellFailed, InputError, one_line
from runner.folders import existing_path
from runner.metering.budget import Ruler
from runner.models.recorded import Script
from runner.planning.plan import Cell
from runner.scoring.evidence import evidence_scores
from runner.scoring.ranking import ranking_scores
from runner.store.rows import Result
from runner.tasks.checking import Tester, changed, guarded
from runner.tasks.items import Gold, Item, Questions
from runner.tasks.swe_file import Bug, Change, read_bugs


@dataclass(frozen=True)
class Swe:
    prompts: Mapping[str, str]
    path: str | None = None
    timeout: float = 120
    prefix: Sequence[str] | str | None = None
    python: str | None = None
    max_steps: int = 40
    max_tokens: int | None = None
    max_usd: float | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        ours = Path(__file__).with_name("swe_django.yaml")
        bugs, items, snapshots = {}, [], {}
        for record, bug in read_bugs(ours if self.path is None else existing_path("task.path", self.path)):
            try:
                snapshots[bug.id] = broken = changed(Workspace(snapshot, lambda path: False), bug.bug)
                tests = [Change(path, "", "") for path in bug.tests if path not in broken.corpus]
                changed(Workspace(broken, lambda path: False), tests)
                changed(_workspace(bug, broken), bug.fix)
            except Misuse as error:
                if self.path is None:
                    raise InputError(
                        "the shipped tasks need corpus=django; give your own in task.path"
                    ) from error
                raise record.error(f"task {bug.id!r} does not fit the corpus: {error}") from error
            bugs[bug.id] = bug
            items.append(Item(bug.id, bug.issue, _gold(bug, broken.corpus), bug.cluster, snapshot=bug.id))
        runner = Tester.of(self.prefix, self.python, self.timeout)
        brief = _Fixing(Limits(self.max_steps, self.max_tokens, self.max_usd), self.prompts, bugs, runner)
        return Questions(items, "tests", snapshots=snapshots, brief=brief)


def _workspace(bug: Bug, snapshot: Snapshot) -> Workspace:
    return guarded(snapshot, [bug], bug.protect)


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
class _Fixing(Brief):
    limits: Limits
    prompts: Mapping[str, str]
    bugs: Mapping[str, Bug]
    tester: Tester
    _verified: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digest, self.runs_code = value_digest(list(map(asdict, self.bugs.values()))), True

    def system(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["issue"].replace("{query}", item.query)

    def workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return _workspace(self.bugs[item.id], snapshot)

    def tools(self, item: Item, workspace: Workspace, check: Check) -> list[Tool]:
        def test() -> Observation:
            return Observation(self.tester.run(self.bugs[item.id], workspace.corpus, check)[1])

        return [built_in("edit", workspace.edit, changes_files=True), built_in("test", test)]

    def reference(self) -> Script:
        def replies(bug: Bug) -> list[Message]:
            edits = [ToolCall(f"fix_{n}", "edit", json.dumps(asdict(c))) for n, c in enumerate(bug.fix)]
            return [Message("assistant", calls=edits), Message("assistant", "Fixed.")]

        return Script("reference", {name: replies(bug) for name, bug in self.bugs.items()})

    def verify(self, cell: Cell, check: Check) -> None:
        for item in (item for item in cell.questions.items if item.id not in self._verified):
            bug, broken = self.bugs[item.id], cell.snapshot_of(item)
            if self.tester.run(bug, broken.corpus, check)[0]:
                raise CellFailed(f"task {bug.id!r} passes its tests untouched, so they check nothing")
            passes, said = self.tester.run(bug, changed(_workspace(bug, broken), bug.fix).corpus, check)
            if not passes:
                raise CellFailed(
                    f"task {bug.id!r} fails even with its reference fix: {one_line(said)[-400:]}"
                )
            self._verified.add(item.id)

    def score(self, item: Item, outcome: Outcome, cell: Cell, check: Check) -> Result:
        ending, before, after = outcome.ending, cell.snapshot_of(item).corpus, outcome.workspace.corpus
        edited = [] if ending.status in FAILURES else changed_ids(before, after)
        ruler = Ruler(outcome.delivered, cell.tokenizer)
        scores = {
            **outcome.measures,
            **ranking_scores(edited, item.qrels),
            **evidence_scores(item, before, outcome.hits, ruler, len(outcome.delivered)),
            "coverage": float(bool(edited)),
            # `verify` has shown that the tests fail without an edit.
            "success": float(bool(edited) and self.tester.run(self.bugs[item.id], after, check)[0]),
        }
        status = "empty" if ending.status == "ok" and not edited else ending.status
        hits = [Hit(name, via="edit") for name in edited]
        return Result(item, status, ending.reason, hits, outcome.delivered, scores)

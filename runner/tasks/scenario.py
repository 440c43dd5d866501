"""Many turns of real work in one workspace. After each, a command may check it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from runner.agent.brief import Brief, Check, Outcome
from runner.agent.limits import Limits
from runner.agent.tools import Misuse, Observation, Tool, built_in
from runner.agent.workspace import Workspace
from runner.contract import FAILURES, Corpus, Document, Hit, Message, ToolCall
from runner.corpora.languages import language_of
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.digests import value_digest
from runner.errors import CellFailed, one_line
from runner.folders import existing_path
from runner.models.recorded import Script
from runner.planning.cell import Cell
from runner.store.rows import Result
from runner.tasks.checking import Tester, changed, guarded
from runner.tasks.conversation import telling
from runner.tasks.items import Item, Questions
from runner.tasks.scenario_file import Story, Turn, read_stories


@dataclass(frozen=True)
class Scenario:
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

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        ours = Path(__file__).with_name("scenario.yaml")
        stories, snapshots = {}, {}
        for record, story in read_stories(
            ours if self.path is None else existing_path("task.path", self.path)
        ):
            own = Corpus(Document(name, text, language_of(name)) for name, text in story.files.items())
            stories[story.id], snapshots[story.id] = story, Snapshot(own) if story.files else snapshot
            try:
                changed(
                    _workspace(story, snapshots[story.id]), (e for turn in story.turns for e in turn.edits)
                )
            except Misuse as error:
                raise record.error(f"the edits of {story.id!r} do not fit its files: {error}") from error
        limits, tester = (
            Limits(self.max_steps, self.max_tokens, self.max_usd),
            Tester.of(self.prefix, self.python, self.timeout),
        )
        return Questions(
            [Item(name, story.turns[0].say, (), name, snapshot=name) for name, story in stories.items()],
            "checks",
            snapshots=snapshots,
            brief=_Working(limits, self.system, stories, tester),
            telling=telling(self.priced_as, self.cache_min),
        )


def _workspace(story: Story, snapshot: Snapshot) -> Workspace:
    # A check may run the very file that the agent is to write, so naming a file does not protect it.
    return guarded(snapshot, [replace(turn, command=()) for turn in story.turns], story.protect)


@dataclass
class _Working(Brief):
    limits: Limits
    prompt: str
    stories: Mapping[str, Story]
    tester: Tester
    _verified: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digest, self.runs_code = value_digest(list(map(asdict, self.stories.values()))), True

    def system(self, k: int) -> str:
        return self.prompt

    def question(self, item: Item) -> str:
        return item.query

    def turns(self, item: Item) -> list[Item]:
        return [replace(item, query=turn.say) for turn in self.stories[item.id].turns]

    def workspace(self, item: Item, snapshot: Snapshot) -> Workspace:
        return _workspace(self.stories[item.id], snapshot)

    def tools(self, item: Item, workspace: Workspace, check: Check) -> list[Tool]:
        """The checks are hidden, since a failure would tell the agent what it has forgotten."""
        own = Turn("", self.stories[item.id].test, {}, None, ())
        test = built_in("test", lambda: Observation(self.tester.run(own, workspace.corpus, check)[1]))
        return [built_in("edit", workspace.edit, changes_files=True), *[test] * bool(own.command)]

    def after_turn(self, item: Item, turn: int, workspace: Workspace, check: Check) -> dict[str, float]:
        ended = self.stories[item.id].turns[turn - 1]
        return (
            {f"check.{turn}": float(self.tester.run(ended, workspace.corpus, check)[0])}
            if ended.command
            else {}
        )

    def reference(self) -> Script:
        return Script("reference", {name: [*_replies(story)] for name, story in self.stories.items()})

    def verify(self, cell: Cell, check: Check) -> None:
        for item in (item for item in cell.questions.items if item.id not in self._verified):
            story = self.stories[item.id]
            workspace = _workspace(story, cell.snapshot_of(item))
            for number, turn in enumerate(story.turns if any(t.edits for t in story.turns) else (), 1):
                place, before = f"turn {number} of {story.id!r}", workspace.corpus
                after = changed(workspace, turn.edits).corpus
                if turn.command and turn.edits and self.tester.run(turn, before, check)[0]:
                    raise CellFailed(f"{place} passes its check without its edits, so that checks nothing")
                if turn.command and not (ran := self.tester.run(turn, after, check))[0]:
                    raise CellFailed(
                        f"{place} fails its check even with its edits: {one_line(ran[1])[-400:]}"
                    )
            self._verified.add(item.id)

    def score(self, item: Item, outcome: Outcome, cell: Cell, check: Check) -> Result:
        ending, turns = outcome.ending, self.stories[item.id].turns
        passed = [outcome.measures.get(f"check.{n}", 0) for n, turn in enumerate(turns, 1) if turn.command]
        scores = dict(outcome.measures)
        if passed:
            scores["success"] = 0 if ending.status in FAILURES else sum(passed) / len(passed)
        edited = changed_ids(cell.snapshot_of(item).corpus, outcome.workspace.corpus)
        hits = [Hit(name, via="edit") for name in edited]
        return Result(item, ending.status, ending.reason, hits, outcome.delivered, scores)


def _replies(story: Story) -> Iterator[Message]:
    """In each turn: read what is to be changed, change it, and say so."""
    for number, turn in enumerate(story.turns, 1):
        reads = [{"path": path} for path in dict.fromkeys(edit.path for edit in turn.edits if edit.old)]
        for tool, given in (("read", reads), ("edit", list(map(asdict, turn.edits)))):
            calls = [ToolCall(f"{tool}_{number}_{n}", tool, json.dumps(a)) for n, a in enumerate(given)]
            yield from [Message("assistant", calls=calls)] * bool(calls)
        yield Message("assistant", "Done." if turn.edits else "Noted.")

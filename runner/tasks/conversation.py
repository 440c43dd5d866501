"""Conversations with probes: is what was said long ago still in the context, and does it still hold?"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runner.corpora.catalogs.catalog import assign_tool_ids, document
from runner.corpora.catalogs.tool_lists import read_tools
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, seconds, whole_number
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import HISTORY, LEDGER
from runner.io.folders import existing_path
from runner.models.wire import parse_tool_schema
from runner.tasks import scorecards
from runner.tasks.loops.replay import REPLAY_LOOP
from runner.tasks.task import Task
from runner.trajectories.conversation_files import read_conversations
from runner.trajectories.generator import generate
from runner.trajectories.trajectory import ReplaySettings, ScoringPoint, Trajectory

MAX_CONVERSATIONS = 10_000


@dataclass(frozen=True)
class Conversations(Task):
    loop = REPLAY_LOOP
    metrics = (
        *LEDGER,
        *HISTORY,
        *("evidence", "revoked", "answer_accuracy", "survival"),
        *("context_tokens", "query_tokens", "latency_ms"),
    )
    scorecard = scorecards.CONVERSATION

    system: str
    path: str | None = None
    conversations: int = 200
    tools_path: str | None = None
    priced_as: str | None = None
    cache_min: int = 1024
    cache_expiry: float | None = 300

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        if self.path is None:
            trajectories, method = generated(self.conversations, seed, self.system), "generated"
        else:
            found = read_conversations(files_in(self.path, (".jsonl", ".json", ".yaml", ".yml")))
            trajectories, method = [replace(d, system=d.system or self.system) for d in found], "labels"
        if self.tools_path is not None:
            listed = assign_tool_ids(read_tools(existing_path("task.tools_path", self.tools_path)))
            tools = [parse_tool_schema(json.loads(document(*named).schema)) for named in listed.items()]
            trajectories = [replace(trajectory, tools=tools) for trajectory in trajectories]
        items = [
            _item(trajectory, scoring_point)
            for trajectory in trajectories
            for scoring_point in trajectory.scoring_points
        ]
        return Dataset(
            items,
            method,
            [SURVIVAL_NOTE] * any(not item.gold for item in items),
            trajectories=trajectories,
            replay_settings=checked_replay_settings(self.priced_as, self.cache_min, self.cache_expiry),
        )


SURVIVAL_NOTE = (
    "survival is a proxy: the share of the paths and identifiers that an action took from earlier history"
    " that are still in context. No model was asked whether it could do without the rest"
)


def checked_replay_settings(
    priced_as: str | None, cache_min: int, cache_expiry: float | None = None
) -> ReplaySettings:
    expiry = None if cache_expiry is None else seconds("task.cache_expiry", cache_expiry)
    return ReplaySettings(priced_as, whole_number("task.cache_min", cache_min, 0), expiry)


def generated(count: int, seed: int, system: str) -> list[Trajectory]:
    if whole_number("task.conversations", count, 1) > MAX_CONVERSATIONS:
        raise InputError(f"task.conversations is {count:,}; the limit is {MAX_CONVERSATIONS:,}")
    return [generate(seed, number, system) for number in range(1, count + 1)]


def files_in(given: str, endings: Sequence[str]) -> list[Path]:
    path = existing_path("task.path", given)
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("[!.]*") if file.suffix.lower() in endings and file.is_file())
    if not (files := sorted(found)):
        raise InputError(f"task.path: {given} holds no file that ends in {' or '.join(endings)}")
    return files


def _item(trajectory: Trajectory, scoring_point: ScoringPoint) -> Item:
    if scoring_point.probe is None:
        return Item(scoring_point.item, "(the end of the conversation)", (), trajectory.id)
    roles = {said.message.role for said in trajectory.events if said.id in scoring_point.probe.gold}
    tags = {"said_by": " and ".join(sorted(roles)), "changed": str(bool(scoring_point.probe.revoked)).lower()}
    return Item(
        scoring_point.item,
        scoring_point.probe.query,
        tuple(map(Gold, scoring_point.probe.gold)),
        trajectory.id,
        tags,
    )

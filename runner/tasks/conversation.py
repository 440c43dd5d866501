"""Conversations with probes: is what was said long ago still in the context, and does it still hold?"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from runner.catalogs.catalog import by_id, document
from runner.catalogs.tool_lists import read_tools
from runner.corpora.snapshot import Snapshot
from runner.dialogues.dialogue import Dialogue, Stop, Telling
from runner.dialogues.files import read_conversations
from runner.dialogues.generator import generate
from runner.errors import InputError, seconds, whole_number
from runner.folders import existing_path
from runner.metering.wire import schema_of
from runner.tasks.items import Gold, Item, Questions

MAX_CONVERSATIONS = 10_000


@dataclass(frozen=True)
class Conversations:
    system: str
    path: str | None = None
    conversations: int = 200
    tools_path: str | None = None
    priced_as: str | None = None
    cache_min: int = 1024
    cache_expiry: float | None = 300
    brings_documents: ClassVar[bool] = True

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        if self.path is None:
            dialogues, method = generated(self.conversations, seed, self.system), "generated"
        else:
            found = read_conversations(files_in(self.path, (".jsonl", ".json", ".yaml", ".yml")))
            dialogues, method = [replace(d, system=d.system or self.system) for d in found], "labels"
        if self.tools_path is not None:
            listed = by_id(read_tools(existing_path("task.tools_path", self.tools_path)))
            tools = [schema_of(json.loads(document(*named).schema)) for named in listed.items()]
            dialogues = [replace(dialogue, tools=tools) for dialogue in dialogues]
        items = [_item(dialogue, stop) for dialogue in dialogues for stop in dialogue.stops]
        return Questions(
            items,
            method,
            [PROXY] * any(not item.gold for item in items),
            dialogues=dialogues,
            telling=telling(self.priced_as, self.cache_min, self.cache_expiry),
        )


PROXY = (
    "survival is a proxy: the share of the paths and identifiers that an action took from earlier history"
    " that are still in context. No model was asked whether it could do without the rest"
)


def telling(priced_as: str | None, cache_min: int, cache_expiry: float | None = None) -> Telling:
    expiry = None if cache_expiry is None else seconds("task.cache_expiry", cache_expiry)
    return Telling(priced_as, whole_number("task.cache_min", cache_min, 0), expiry)


def generated(count: int, seed: int, system: str) -> list[Dialogue]:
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


def _item(dialogue: Dialogue, stop: Stop) -> Item:
    if stop.probe is None:
        return Item(stop.item, "(the end of the conversation)", (), dialogue.id)
    roles = {said.message.role for said in dialogue.events if said.id in stop.probe.gold}
    tags = {"said_by": " and ".join(sorted(roles)), "changed": str(bool(stop.probe.revoked)).lower()}
    return Item(stop.item, stop.probe.query, tuple(map(Gold, stop.probe.gold)), dialogue.id, tags)

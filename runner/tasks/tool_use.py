"""A catalog's requests, end to end: the agent must choose a tool, call it rightly, and report its result."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from runner.agent.brief import Brief, Check, Outcome
from runner.agent.limits import Limits
from runner.agent.offer import CATALOG, Offer
from runner.agent.tools import Misuse, Observation, Tool, free_name
from runner.agent.workspace import Workspace
from runner.catalogs.catalog import Canned, Catalog, Query
from runner.contract import Document, Hit, Message
from runner.corpora.snapshot import Snapshot
from runner.digests import seeded_number, seeded_order, value_digest
from runner.errors import InputError, NotApplicable, whole_number
from runner.metering.wire import schema_of
from runner.planning.cell import Cell
from runner.scoring.probes import states
from runner.scoring.ranking import ranking_scores
from runner.store.rows import Result
from runner.tasks.items import Item, Questions
from runner.tasks.labelled import Labelled
from runner.tasks.routing import Routing, subject_id, worded


@dataclass(frozen=True)
class ToolUse:
    prompts: Mapping[str, str]
    path: str | None = None
    turns: int = 12
    refer_back: float = 0.25
    max_steps: int = 4
    max_tokens: int | None = None
    max_usd: float | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        whole_number("task.turns", self.turns, 0)
        if not 0 <= self.refer_back <= 1:
            raise InputError(f"task.refer_back must be a share from 0 to 1, not {self.refer_back!r}")
        if snapshot.catalog is None:
            raise NotApplicable("task=tool_use needs a catalog of tools, such as corpus=toy_tools")
        catalog = snapshot.catalog if self.path is None else replace(snapshot.catalog, queries=(), canned={})
        asked = (Routing() if self.path is None else Labelled(self.path)).questions(snapshot, seed)
        queries = {query.id: query for query in catalog.queries}
        items, earlier = [], {}
        for item in (item for item in asked.items if item.gold):
            others = _other_turns(item, asked.items, queries, catalog, seed)
            turns = [turn for turn, _ in zip(others, range(self.turns), strict=False)]
            canned = catalog.canned.get(item.gold[0].document)
            if (
                turns
                and canned
                and canned.parameter
                and seeded_number(seed, item.id) % 1000 < self.refer_back * 1000
            ):
                back = 1 + seeded_number(seed, "back", item.id) % len(turns)
                subject = f"{canned.subject} {subject_id(item.id, canned)}"
                turns[-back] = (self.prompts["subject"].replace("{subject}", subject), "Noted.")
                query = queries[item.id].text.replace("{}", f"that {canned.subject}")
                item = replace(item, query=query, tags={**item.tags, "turns_back": str(back)})
            items.append(item)
            earlier[item.id] = [
                m for said, reply in turns for m in (Message("user", said), Message("assistant", reply))
            ]
        if not items:
            raise InputError(f"{self.path}: no question has a gold tool")
        limits = Limits(self.max_steps, self.max_tokens, self.max_usd)
        return replace(asked, items=items, brief=_Using(limits, self.prompts, catalog.canned, earlier))


def _other_turns(
    item: Item, items: Sequence[Item], queries: Mapping[str, Query], catalog: Catalog, seed: int
) -> Iterator[tuple[str, str]]:
    """Other requests with their replies. None needs the same tool, or names a subject of the same kind."""
    own = catalog.canned.get(item.gold[0].document)
    others = {other.id: other for other in items if other.gold and item.qrels.keys().isdisjoint(other.qrels)}
    for name in seeded_order(others, seed, item.id):
        canned = catalog.canned.get(others[name].gold[0].document)
        if not (own and canned):
            yield others[name].query, "That is done."
        elif not own.parameter or canned.prefix != own.prefix:
            yield worded(queries[name], catalog), f"That is done: {canned.result}"


@dataclass
class _Using(Brief):
    limits: Limits
    prompts: Mapping[str, str]
    canned: Mapping[str, Canned]
    histories: Mapping[str, Sequence[Message]]

    def __post_init__(self) -> None:
        said = {name: [message.text for message in found] for name, found in self.histories.items()}
        self.digest = value_digest([said, {name: vars(canned) for name, canned in self.canned.items()}])

    def system(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["request"].replace("{query}", item.query)

    def earlier(self, item: Item) -> Sequence[Message]:
        return self.histories[item.id]

    def misfit(self, offer: Any) -> str | None:
        is_fit = isinstance(offer, Offer) and list(offer.offer) == ([] if offer.inject else [CATALOG])
        return None if is_fit else "task=tool_use needs tools=none, for a shortlist, or tools=catalog"

    def shortlist(self, item: Item, workspace: Workspace, context: str | None) -> list[Tool]:
        """Those whose whole schema was delivered, in that order; with no retriever, all."""
        offered: Sequence[Document] = workspace.corpus.documents
        if context is not None:
            lines = {line: place for place, line in reversed([*enumerate(context.split("\n"))])}
            offered = sorted((d for d in offered if d.schema in lines), key=lambda d: lines[d.schema])
        tools: dict[str, Tool] = {}
        for document in offered:
            name = free_name(document.id, tools)
            schema = replace(schema_of(json.loads(document.schema)), name=name)
            tools[name] = Tool(
                schema, partial(self._run, item, document.id), is_checked=False, document=document.id
            )
        return list(tools.values())

    def _run(self, item: Item, name: str, arguments: dict[str, Any]) -> Observation:
        canned = self.canned.get(name)
        if canned and canned.parameter and arguments.get(canned.parameter) != subject_id(item.id, canned):
            raise Misuse(f"there is no {canned.subject} with that {canned.parameter}")
        return Observation(canned.result if canned else '{"status": "done"}')

    def score(self, item: Item, outcome: Outcome, cell: Cell, check: Check) -> Result:
        documents = {tool.schema.name: tool.document for tool in outcome.tools}
        called = [call.name for message in outcome.messages for call in message.calls]
        # A name that was not offered is no tool of the catalog, even if the catalog has one by that name.
        chosen = [documents.get(name, f"not offered: {name[:100]}") for name in called]
        ranked = list(dict.fromkeys(filter(None, chosen)))
        offered = [outcome.workspace.corpus[name] for name in documents.values() if name]
        text = "".join(f"{document.schema}\n" for document in offered)
        is_right = bool(ranked) and ranked[0] in item.qrels
        scores = {
            **outcome.measures,
            **ranking_scores(ranked, item.qrels),
            "context_tokens": sum(map(cell.count_once, (document.schema for document in offered))),
            "evidence": sum(name in documents.values() for name in item.qrels) / len(item.qrels),
            "tool_accuracy": float(is_right),
            "hallucinated": float(any(name not in documents for name in called)),
            "success": float(is_right and outcome.ending.status == "ok"),
        }
        if canned := self.canned.get(item.gold[0].document):
            scores["success"] = scores["answer_accuracy"] = float(
                states(outcome.ending.answer, canned.answer)
            )
        return Result(
            item, outcome.ending.status, outcome.ending.reason, list(map(Hit, ranked)), text, scores
        )

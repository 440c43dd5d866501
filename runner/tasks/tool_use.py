"""A catalog's requests, end to end: the agent must choose a tool, call it rightly, and report its result."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from runner.contract import Document, Hit, Message
from runner.corpora.catalogs.catalog import Catalog, MockToolResult, Query
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, whole_number
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import AGENT, RANKING
from runner.evaluation.scoring.probes import contains_value
from runner.evaluation.scoring.ranking import ranking_scores
from runner.execution.agent.agent_task import AgentDataset, AgentOutcome, AgentTask, StopCheck
from runner.execution.agent.limits import Limits
from runner.execution.agent.tools import AgentTool, Observation, ToolError, unique_tool_name
from runner.execution.agent.toolset import CATALOG, Toolset
from runner.execution.agent.workspace import Workspace
from runner.execution.cell import Cell
from runner.io.digests import seeded_number, seeded_order, value_digest
from runner.models.wire import parse_tool_schema
from runner.store.rows import Result
from runner.tasks import scorecards
from runner.tasks.labelled import Labelled
from runner.tasks.loops.agent import AGENT_LOOP
from runner.tasks.routing import Routing, subject_id, worded
from runner.tasks.task import Task


@dataclass(frozen=True)
class ToolUse(Task):
    loop = AGENT_LOOP
    metrics = (*AGENT, *RANKING, "evidence", "tool_accuracy", "hallucinated", "answer_accuracy")
    scorecard = scorecards.TOOL_USE

    prompts: Mapping[str, str]
    path: str | None = None
    turns: int = 12
    refer_back: float = 0.25
    max_steps: int = 4
    max_tokens: int | None = None
    max_usd: float | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        whole_number("task.turns", self.turns, 0)
        if not 0 <= self.refer_back <= 1:
            raise InputError(f"task.refer_back must be a share from 0 to 1, not {self.refer_back!r}")
        if snapshot.catalog is None:
            raise NotApplicable("task=tool_use needs a catalog of tools, such as corpus=toy_tools")
        catalog = (
            snapshot.catalog if self.path is None else replace(snapshot.catalog, queries=(), mock_results={})
        )
        asked = (Routing() if self.path is None else Labelled(self.path)).questions(snapshot, seed)
        queries = {query.id: query for query in catalog.queries}
        items, earlier = [], {}
        for item in (item for item in asked.items if item.gold):
            others = _other_turns(item, asked.items, queries, catalog, seed)
            turns = [turn for turn, _ in zip(others, range(self.turns), strict=False)]
            mock_result = catalog.mock_results.get(item.gold[0].document)
            if (
                turns
                and mock_result
                and mock_result.parameter
                and seeded_number(seed, item.id) % 1000 < self.refer_back * 1000
            ):
                back = 1 + seeded_number(seed, "back", item.id) % len(turns)
                subject = f"{mock_result.subject} {subject_id(item.id, mock_result)}"
                turns[-back] = (self.prompts["subject"].replace("{subject}", subject), "Noted.")
                query = queries[item.id].text.replace("{}", f"that {mock_result.subject}")
                item = replace(item, query=query, tags={**item.tags, "turns_back": str(back)})
            items.append(item)
            earlier[item.id] = [
                m for said, reply in turns for m in (Message("user", said), Message("assistant", reply))
            ]
        if not items:
            raise InputError(f"{self.path}: no question has a gold tool")
        limits = Limits(self.max_steps, self.max_tokens, self.max_usd)
        agent_task = _Using(limits, self.prompts, catalog.mock_results, earlier)
        return AgentDataset.from_dataset(replace(asked, items=items), agent_task)


def _other_turns(
    item: Item, items: Sequence[Item], queries: Mapping[str, Query], catalog: Catalog, seed: int
) -> Iterator[tuple[str, str]]:
    """Other requests with their replies. None needs the same tool, or names a subject of the same kind."""
    own = catalog.mock_results.get(item.gold[0].document)
    others = {other.id: other for other in items if other.gold and item.qrels.keys().isdisjoint(other.qrels)}
    for name in seeded_order(others, seed, item.id):
        mock_result = catalog.mock_results.get(others[name].gold[0].document)
        if not (own and mock_result):
            yield others[name].query, "That is done."
        elif not own.parameter or mock_result.prefix != own.prefix:
            yield worded(queries[name], catalog), f"That is done: {mock_result.result}"


@dataclass
class _Using(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    mock_results: Mapping[str, MockToolResult]
    histories: Mapping[str, Sequence[Message]]

    def __post_init__(self) -> None:
        said = {name: [message.text for message in found] for name, found in self.histories.items()}
        self.digest = value_digest(
            [said, {name: vars(mock_result) for name, mock_result in self.mock_results.items()}]
        )

    def system(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["request"].replace("{query}", item.query)

    def earlier(self, item: Item) -> Sequence[Message]:
        return self.histories[item.id]

    def misfit(self, offer: Any) -> str | None:
        is_fit = isinstance(offer, Toolset) and list(offer.offer) == ([] if offer.inject else [CATALOG])
        return None if is_fit else "task=tool_use needs tools=none, for a shortlist, or tools=catalog"

    def shortlist(self, item: Item, workspace: Workspace, context: str | None) -> list[AgentTool]:
        """Those whose whole schema was delivered, in that order; with no retriever, all."""
        offered: Sequence[Document] = workspace.corpus.documents
        if context is not None:
            lines = {line: place for place, line in reversed([*enumerate(context.split("\n"))])}
            offered = sorted((d for d in offered if d.schema in lines), key=lambda d: lines[d.schema])
        tools: dict[str, AgentTool] = {}
        for document in offered:
            name = unique_tool_name(document.id, tools)
            schema = replace(parse_tool_schema(json.loads(document.schema)), name=name)
            tools[name] = AgentTool(
                schema, partial(self._run, item, document.id), is_checked=False, document=document.id
            )
        return list(tools.values())

    def _run(self, item: Item, name: str, arguments: dict[str, Any]) -> Observation:
        mock_result = self.mock_results.get(name)
        if (
            mock_result
            and mock_result.parameter
            and arguments.get(mock_result.parameter) != subject_id(item.id, mock_result)
        ):
            raise ToolError(f"there is no {mock_result.subject} with that {mock_result.parameter}")
        return Observation(mock_result.result if mock_result else '{"status": "done"}')

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check: StopCheck) -> Result:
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
        if mock_result := self.mock_results.get(item.gold[0].document):
            scores["success"] = scores["answer_accuracy"] = float(
                contains_value(outcome.ending.answer, mock_result.answer)
            )
        return Result(
            item, outcome.ending.status, outcome.ending.reason, list(map(Hit, ranked)), text, scores
        )

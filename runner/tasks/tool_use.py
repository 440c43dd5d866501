"""The tool_use task: an agent must choose a catalog's tool, call it correctly, and report the result."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from runner.contract import Document, Hit, Message
from runner.corpora.catalogs.catalog import Catalog, MockToolResult, Query
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, whole_number
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import AGENT, RANKING
from runner.evaluation.scoring.evidence import find_ranges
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
from runner.tasks.routing import Routing, render_query, subject_id
from runner.tasks.task import Task

# A user's message and the assistant's reply.
_Exchange = tuple[str, str]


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
        catalog = snapshot.catalog
        if self.path is None:
            dataset = Routing().questions(snapshot, seed)
        else:
            catalog = replace(catalog, queries=(), mock_results={})
            dataset = Labelled(self.path).questions(snapshot, seed)

        queries = {query.id: query for query in catalog.queries}
        items = []
        histories = {}
        for item in dataset.items:
            if not item.gold:
                continue
            unrelated = _unrelated_exchanges(item, dataset.items, queries, catalog, seed)
            exchanges = list(islice(unrelated, self.turns))
            mock_result = catalog.mock_results.get(item.gold[0].document)
            if exchanges and mock_result and mock_result.parameter and self._refers_back(item, seed):
                # The subject's id moves to an earlier turn, so the agent has to find it in the history.
                turns_back = 1 + seeded_number(seed, "back", item.id) % len(exchanges)
                subject = f"{mock_result.subject} {subject_id(item.id, mock_result)}"
                exchanges[-turns_back] = (self.prompts["subject"].replace("{subject}", subject), "Noted.")
                query = queries[item.id].text.replace("{}", f"that {mock_result.subject}")
                item = replace(item, query=query, tags={**item.tags, "turns_back": str(turns_back)})
            items.append(item)
            histories[item.id] = _to_messages(exchanges)
        if not items:
            raise InputError(f"{self.path}: no question has a gold tool; name the right tools in 'gold'")
        limits = Limits(self.max_steps, self.max_tokens, self.max_usd)
        agent_task = _ToolUseAgentTask(limits, self.prompts, catalog.mock_results, histories)
        return AgentDataset.from_dataset(replace(dataset, items=items), agent_task)

    def _refers_back(self, item: Item, seed: int) -> bool:
        return seeded_number(seed, item.id) % 1000 < self.refer_back * 1000


def _unrelated_exchanges(
    item: Item, items: Sequence[Item], queries: Mapping[str, Query], catalog: Catalog, seed: int
) -> Iterator[_Exchange]:
    """Yields other requests with their replies. None needs the same tool or the same kind of subject."""
    own_result = catalog.mock_results.get(item.gold[0].document)
    others = {other.id: other for other in items if other.gold and item.qrels.keys().isdisjoint(other.qrels)}
    for other_id in seeded_order(others, seed, item.id):
        other_result = catalog.mock_results.get(others[other_id].gold[0].document)
        if not own_result or not other_result:
            yield others[other_id].query, "That is done."
        elif not own_result.parameter or other_result.prefix != own_result.prefix:
            yield render_query(queries[other_id], catalog), f"That is done: {other_result.result}"


def _to_messages(exchanges: Sequence[_Exchange]) -> list[Message]:
    messages = []
    for request, reply in exchanges:
        messages += [Message("user", request), Message("assistant", reply)]
    return messages


@dataclass
class _ToolUseAgentTask(AgentTask):
    limits: Limits
    prompts: Mapping[str, str]
    mock_results: Mapping[str, MockToolResult]
    histories: Mapping[str, Sequence[Message]]

    def __post_init__(self) -> None:
        history_texts = {
            item_id: [message.text for message in messages] for item_id, messages in self.histories.items()
        }
        mock_fields = {tool_id: vars(mock_result) for tool_id, mock_result in self.mock_results.items()}
        self.digest = value_digest([history_texts, mock_fields])

    def system_prompt(self, k: int) -> str:
        return self.prompts["system"]

    def question(self, item: Item) -> str:
        return self.prompts["request"].replace("{query}", item.query)

    def earlier_messages(self, item: Item) -> Sequence[Message]:
        return self.histories[item.id]

    def incompatibility(self, toolset: Any) -> str | None:
        if isinstance(toolset, Toolset):
            required_offer = [] if toolset.inject else [CATALOG]
            if list(toolset.offer) == required_offer:
                return None
        return "task=tool_use needs tools=none, for a shortlist, or tools=catalog"

    def shortlist_tools(self, item: Item, workspace: Workspace, context: str | None) -> list[AgentTool]:
        """Offers the tools whose schemas are in the context or, without a retriever, every tool."""
        documents: Sequence[Document] = workspace.corpus.documents
        if context is not None:
            documents = _documents_in_context(documents, context)
        tools: dict[str, AgentTool] = {}
        for document in documents:
            name = unique_tool_name(document.id, tools)
            schema = replace(parse_tool_schema(json.loads(document.schema)), name=name)
            run = partial(self._run_mock_tool, item, document.id)
            tools[name] = AgentTool(schema, run, is_checked=False, document=document.id)
        return list(tools.values())

    def _run_mock_tool(self, item: Item, tool_id: str, arguments: dict[str, Any]) -> Observation:
        mock_result = self.mock_results.get(tool_id)
        if not mock_result:
            return Observation('{"status": "done"}')
        parameter = mock_result.parameter
        if parameter and arguments.get(parameter) != subject_id(item.id, mock_result):
            raise ToolError(f"there is no {mock_result.subject} with that {parameter}")
        return Observation(mock_result.result)

    def score(self, item: Item, outcome: AgentOutcome, cell: Cell, check_stop: StopCheck) -> Result:
        turn_result = outcome.turn_result
        # A tool that is not from the catalog has no id.
        ids_by_name = {tool.schema.name: tool.document for tool in outcome.tools}
        called_names = [call.name for message in outcome.messages for call in message.calls]
        # A name that was not offered never counts as a catalog tool, even if the catalog has that name.
        called_ids = [ids_by_name.get(name, f"not offered: {name[:100]}") for name in called_names]
        ranked = list(dict.fromkeys(tool_id for tool_id in called_ids if tool_id))
        offered_ids = [tool_id for tool_id in ids_by_name.values() if tool_id]
        offered_schemas = [outcome.workspace.corpus[tool_id].schema for tool_id in offered_ids]
        # No history policy can remove a schema, but a conversation may end before its first request.
        was_sent = sum(message.role == "assistant" for message in outcome.messages) > sum(
            message.role == "assistant" for message in self.earlier_messages(item)
        )
        sent_ids = offered_ids if was_sent else []
        is_correct_tool = bool(ranked) and ranked[0] in item.qrels
        scores = {
            **outcome.measures,
            **ranking_scores(ranked, item.qrels),
            "context_tokens": sum(cell.count_tokens_cached(schema) for schema in offered_schemas),
            "evidence": sum(tool_id in sent_ids for tool_id in item.qrels) / len(item.qrels),
            "tool_accuracy": float(is_correct_tool),
            "hallucinated": float(any(name not in ids_by_name for name in called_names)),
            "success": float(is_correct_tool and turn_result.status == "ok"),
        }
        if mock_result := self.mock_results.get(item.gold[0].document):
            scores["answer_accuracy"] = float(contains_value(turn_result.answer, mock_result.answer))
            scores["success"] = scores["answer_accuracy"]
        hits = [Hit(tool_id) for tool_id in ranked]
        context = "".join(f"{schema}\n" for schema in offered_schemas)
        gold_ranges = find_ranges(context, [outcome.workspace.corpus[name].schema for name in item.qrels])
        return Result(
            item,
            turn_result.answer_status,
            turn_result.reason,
            hits,
            context,
            scores,
            gold_ranges=gold_ranges,
        )


def _documents_in_context(documents: Sequence[Document], context: str) -> list[Document]:
    """Returns the documents whose whole schema is a line of the context, in the context's order."""
    positions: dict[str, int] = {}
    for position, line in enumerate(context.split("\n")):
        positions.setdefault(line, position)
    delivered = [document for document in documents if document.schema in positions]
    return sorted(delivered, key=lambda document: positions[document.schema])

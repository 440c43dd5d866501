"""The arm's retriever as an agent meets it: as context that it is handed, or as tools that it may call."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from runner.contract import FAILURES, Hit, Relation, Reply
from runner.errors import CallFailed
from runner.evaluation.gold.outline import SymbolIndex
from runner.evaluation.items import Item
from runner.execution.agent.tools import AgentTool, Observation, ToolError, built_in_tool, unique_tool_name
from runner.execution.agent.toolset import RETRIEVER, Toolset
from runner.execution.agent.workspace import Workspace
from runner.execution.answers import Answer, check_reply, failed_answer, render_answer
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.retrieval import retrieve_and_render
from runner.models.tokenizers.truncation import TokenTruncator
from runner.models.wire import schema_of


class RetrieverTools:
    def __init__(self, cell: Cell, arm: Arm) -> None:
        self._cell, self._arm = cell, arm

    def context(self, item: Item) -> Observation | None:
        """None where the retriever does not support the question."""
        with self._arm.on_behalf_of(item.id):
            answer = retrieve_and_render(item, self._cell, self._arm)
        if answer.reply.status == "unsupported":
            return None
        cut = TokenTruncator(answer.text, self._cell.tokenizer).cut(self._cell.settings.budget)
        measures = {**answer.measures, "truncated": float(cut < len(answer.text))}
        return Observation(
            answer.text[:cut], answer.reply.hits, measures=measures, trouble=_trouble(answer.reply)
        )

    def instructions(self, offer: Toolset) -> str:
        """A server's own, and the calls that it needs first."""
        overhead = self._arm.overhead
        if overhead is None or RETRIEVER not in offer.offer:
            return ""
        return "\n".join(
            filter(None, [overhead.instructions, *(f"{c.request}\n{c.reply}" for c in overhead.opening)])
        )

    def tools(self, offer: Toolset, item: Item, workspace: Workspace, taken: list[str]) -> list[AgentTool]:
        if RETRIEVER not in offer.offer:
            return []
        overhead, tools = self._arm.overhead, list[AgentTool]()
        if overhead and overhead.schemas and "call" in self._arm.methods:
            for schema in (s for s in map(schema_of, json.loads(overhead.schemas)) if offer.shows(s.name)):
                name = unique_tool_name(schema.name, [*taken, *(tool.schema.name for tool in tools)])
                run = partial(self._call, item, workspace, schema.name)
                tools.append(AgentTool(replace(schema, name=name), run, is_under_test=True, is_checked=False))
            return tools
        tools.append(built_in_tool("search", partial(self._search, item, workspace), is_under_test=True))
        if (outline := self._cell.dataset.outline) and "related" in self._arm.methods:
            tools.append(
                built_in_tool("related", partial(self._related, item, workspace, outline), is_under_test=True)
            )
        return tools

    def _search(self, item: Item, workspace: Workspace, query: str) -> Observation:
        is_text = not query.isidentifier() and query != item.query
        return self._observed(
            item, workspace, lambda: self._arm.search(query, self._cell.settings.k, is_text)
        )

    def _related(
        self, item: Item, workspace: Workspace, outline: SymbolIndex, path: str, name: str, relation: Relation
    ) -> Observation:
        found = outline.named(workspace.document(path).id, name)
        if found is None:
            raise ToolError(f"{path} defines no {name[:100]}")
        target = Hit(found.document, found.start, found.end, found.qualified)
        return self._observed(item, workspace, lambda: self._arm.related(target, relation))

    def _call(self, item: Item, workspace: Workspace, name: str, arguments: dict[str, Any]) -> Observation:
        def called() -> tuple[Reply, float]:
            text, elapsed_ms = self._arm.call(name, arguments)
            return Reply(workspace.mentioned(f"{arguments} {text}"), text), elapsed_ms

        return self._observed(item, workspace, called, is_raw=True)

    def _observed(
        self, item: Item, workspace: Workspace, asked: Callable[[], tuple[Reply, float]], is_raw: bool = False
    ) -> Observation:
        arm, snapshot = self._arm, workspace.snapshot
        with arm.on_behalf_of(item.id):
            try:
                # The index follows the agent's edits.
                timings = {"update_ms": moved[1] + arm.settle()} if (moved := arm.move_to(snapshot)) else {}
                reply, timings["latency_ms"] = asked()
                answer = (
                    Answer(reply, arm.mask.secrets(reply.text or ""), timings)
                    if is_raw
                    else render_answer(check_reply(reply, snapshot, arm.mask), snapshot, arm, timings)
                )
            except CallFailed as failure:
                answer = failed_answer(failure, {"latency_ms": failure.elapsed_ms})
        reply = answer.reply
        silence = f"error: {reply.status}" if reply.status in (*FAILURES, "unsupported") else "no matches"
        return Observation(
            answer.text or silence, reply.hits, measures=answer.measures, trouble=_trouble(reply)
        )


def _trouble(reply: Reply) -> str | None:
    return (
        f"the retriever: {reply.reason or reply.status}" if reply.status in (*FAILURES, "degraded") else None
    )

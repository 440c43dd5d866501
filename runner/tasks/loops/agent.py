"""The converse loop: one conversation an item, `model.concurrency` at a time."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any

from runner.contract import FAILURES, Hit
from runner.errors import Cancelled
from runner.evaluation.items import Item
from runner.execution.agent.agent_task import AgentOutcome, AgentTask, agent_task_of
from runner.execution.agent.conversation import Conversation, TurnResult
from runner.execution.agent.retriever_tools import RetrieverTools
from runner.execution.agent.tools import AgentTool, Observation
from runner.execution.agent.toolset import Toolset
from runner.execution.agent.workspace import Workspace
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.history.manager import HistoryManager
from runner.execution.history.policy_client import PolicyClient, read_back_tool
from runner.execution.history.prefix_cache import PrefixCache
from runner.execution.loop import Loop
from runner.models.metering.ledger import last_turn_score
from runner.models.metering.meter import Account
from runner.models.metering.prompts import compose_entry, entry
from runner.store.rows import Result


def run_agent(cell: Cell, arm: Arm) -> Iterator[Result]:
    meter, agent_task = arm.meter, agent_task_of(cell.dataset)
    assert meter and agent_task
    agent_task.verify(cell, meter.check)
    item_runner, failures = _ItemRunner(cell, agent_task, arm), list[BaseException]()
    stopped, check = threading.Event(), meter.check

    def check_all() -> None:
        check()
        if stopped.is_set():
            raise Cancelled

    def work(item: Item) -> Result:
        try:
            check_all()
            return item_runner.work(item, meter.account(item.id))
        except BaseException as failure:
            failures.append(failure)
            stopped.set()
            raise failures[0] from None

    meter.check = check_all
    # Leaving the pool waits for requests under way, so that what is paid for is journalled.
    with ThreadPoolExecutor(meter.model_handle.concurrency) as pool:
        try:
            # The arm holds one snapshot at a time.
            for _, items in groupby(cell.dataset.items, lambda item: item.snapshot):
                yield from pool.map(work, items)
        finally:
            stopped.set()
    meter.check = check


class _ItemRunner:
    def __init__(self, cell: Cell, agent_task: AgentTask, arm: Arm) -> None:
        self._cell, self._agent_task, self._arm, self._retrieval = (
            cell,
            agent_task,
            arm,
            RetrieverTools(cell, arm),
        )

    def work(self, item: Item, account: Account) -> Result:
        if isinstance(self._cell.toolset, Toolset):
            return self._converse(item, account)

        # An outside agent cannot be replayed, and what passes through the tap is never stored.
        def outcome() -> dict[str, Any]:
            result = self._converse(item, account)
            hits, size = [*map(asdict, result.hits)], f"({len(result.context):,} characters, not stored)"
            return vars(result) | {"item": None, "hits": hits, "context": size}

        kept = account.run_journaled("outcome", outcome)
        return Result(**kept | {"item": item, "hits": [Hit(**hit) for hit in kept["hits"]]})

    def _converse(self, item: Item, account: Account) -> Result:
        cell, agent_task, check = self._cell, self._agent_task, account.meter.check
        handed = [self._context(item, account)] if cell.toolset.inject else []
        if None in handed:
            return Result(item, "unsupported", "the retriever does not support this question", (), "", {})
        seen = list(filter(None, handed))
        workspace = agent_task.workspace(item, cell.snapshot_of(item))
        context = "".join(o.text for o in seen)
        shortlist = agent_task.shortlist(item, workspace, context if handed else None)
        tools = [*(shortlist or ()), *self._tools(item, workspace, account)]
        with self._talk(item, account, workspace, tools) as talk:
            ending, checks = self._hold(item, talk, account, workspace, context * (shortlist is None), seen)
        seen += talk.observations
        if ending.status == "ok" and (trouble := next((o.trouble for o in seen if o.trouble), None)):
            ending = TurnResult(ending.answer, "degraded", trouble)
        delivered = "".join(o.text.removesuffix("\n") + "\n" for o in seen if o.text)
        measures = self._measures(item, account, seen, tools) | checks
        hits = [hit for o in seen for hit in o.hits]
        outcome = AgentOutcome(ending, delivered, hits, workspace, measures, talk.messages, tools)
        return replace(agent_task.score(item, outcome, cell, check), messages=talk.messages)

    def _hold(
        self,
        item: Item,
        talk: Any,
        account: Account,
        workspace: Workspace,
        context: str,
        seen: list[Observation],
    ) -> tuple[TurnResult, dict[str, float]]:
        """Each turn, until one fails. The ending is the last turn's, or the first that went wrong."""
        agent_task, endings, scores = self._agent_task, list[TurnResult](), dict[str, float]()
        for number, asked in enumerate(turns := agent_task.turns(item), 1):
            account.turn = str(number)
            if number > 1:
                found = self._context(asked, account) if self._cell.toolset.inject else None
                context = found.text if found else ""
                seen += filter(None, [found])
            said = compose_entry("user", context=context, user=agent_task.question(asked))
            endings.append(talk.turn(said, is_last=number == len(turns)))
            if endings[-1].status in FAILURES:
                endings = endings[-1:]
                break
            scores |= agent_task.after_turn(item, number, workspace, account.meter.check)
        if self._cell.dataset.replay_settings:
            scores |= getattr(talk, "history_scores", {}) | last_turn_score(account.rows)
        return next((ending for ending in endings if ending.status != "ok"), endings[-1]), scores

    def _context(self, item: Item, account: Account) -> Observation | None:
        found = account.run_journaled(
            "context", lambda: (seen := self._retrieval.context(item)) and asdict(seen)
        )
        return Observation.from_dict(found) if found else None

    def _tools(self, item: Item, workspace: Workspace, account: Account) -> list[AgentTool]:
        offer = self._cell.toolset
        if not isinstance(offer, Toolset):
            return []
        tools = [
            *offer.browsing_tools(workspace),
            *self._agent_task.tools(item, workspace, account.meter.check),
        ]
        return tools + self._retrieval.tools(offer, item, workspace, [tool.schema.name for tool in tools])

    @contextmanager
    def _talk(
        self, item: Item, account: Account, workspace: Workspace, tools: list[AgentTool]
    ) -> Iterator[Any]:
        cell, agent_task = self._cell, self._agent_task
        system = agent_task.system(cell.settings.k)
        if not isinstance(cell.toolset, Toolset):
            with cell.toolset.session(account, system, workspace, agent_task.limits) as session:
                yield session
            return
        opening = compose_entry(
            "system", system=system, instructions=self._retrieval.instructions(cell.toolset)
        )
        policy = PolicyClient(self._arm, item.id) if cell.history else None
        history = HistoryManager(cell.tokenizer.count, cell.settings.budget, policy)
        for message in agent_task.earlier(item):
            history.add(entry(message))
        if policy and policy.can_read:
            tools.append(read_back_tool(policy, item.id, [tool.schema.name for tool in tools]))
        cache = (
            PrefixCache(replay_settings, cell.settings.prompt_cache)
            if (replay_settings := cell.dataset.replay_settings)
            else None
        )
        yield Conversation(
            account, opening, tools, agent_task.limits, cell.tokenizer, cell.settings.budget, history, cache
        )
        if policy:
            policy.close()

    def _measures(
        self, item: Item, account: Account, seen: Sequence[Observation], tools: Sequence[AgentTool]
    ) -> dict[str, float]:
        count = self._cell.tokenizer.count
        called = [name for row in account.rows for name in row["called"] or ()]
        measures: Counter[str] = Counter()
        for observation in seen:
            measures.update(observation.measures)
        adopted = self._cell.toolset.adopted(called, tools)
        return {
            **measures,
            "truncated": float(measures["truncated"] > 0),
            "context_tokens": sum(count(observation.text) for observation in seen),
            "query_tokens": count(item.query),
            "tool_calls": len(called),
            "malformed": float(any(observation.is_malformed for observation in seen)),
        } | ({} if adopted is None else {"adopted": float(adopted)})


AGENT_LOOP = Loop(run_agent, uses_model=True)

"""The agent loop: runs one conversation for each item, `model.concurrency` at a time."""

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
from runner.execution.outside.session import Session, outside_session
from runner.models.metering.ledger import last_turn_score
from runner.models.metering.meter import Account
from runner.models.metering.prompts import compose_entry, entry
from runner.store.rows import Result


def run_agent(cell: Cell, arm: Arm) -> Iterator[Result]:
    meter = arm.meter
    agent_task = agent_task_of(cell.dataset)
    assert meter and agent_task
    agent_task.verify(cell, meter.check)
    item_runner = _ItemRunner(cell, agent_task, arm)
    failures: list[BaseException] = []
    stopped = threading.Event()
    original_check = meter.check

    def check_stop() -> None:
        original_check()
        if stopped.is_set():
            raise Cancelled

    def run_item(item: Item) -> Result:
        try:
            check_stop()
            return item_runner.run(item, meter.account(item.id))
        except BaseException as failure:
            failures.append(failure)
            stopped.set()
            # Every thread raises the first failure, so that the cancellations it causes do not hide it.
            raise failures[0] from None

    meter.check = check_stop
    # Leaving the pool waits for requests in flight, so that everything that was paid for is journalled.
    with ThreadPoolExecutor(meter.model_handle.concurrency) as pool:
        try:
            # A retriever holds one snapshot at a time, so only its items on the same one run concurrently.
            asks_retriever = isinstance(cell.toolset, Toolset) or cell.toolset.inject
            for _, items in groupby(cell.dataset.items, lambda item: asks_retriever and item.snapshot):
                yield from pool.map(run_item, items)
        finally:
            stopped.set()
    meter.check = original_check


class _ItemRunner:
    """Runs and scores one item's conversation, with the built-in agent or an outside one."""

    def __init__(self, cell: Cell, agent_task: AgentTask, arm: Arm) -> None:
        self._cell = cell
        self._agent_task = agent_task
        self._arm = arm
        self._retriever_tools = RetrieverTools(cell, arm)

    def run(self, item: Item, account: Account) -> Result:
        if isinstance(self._cell.toolset, Toolset):
            return self._run_conversation(item, account)

        # An outside agent cannot be replayed, so its whole result is journalled.
        # The context is left out, because text that passes through the proxy is never stored.
        def run_and_serialise() -> dict[str, Any]:
            result = self._run_conversation(item, account)
            return vars(result) | {
                "item": None,
                "hits": [asdict(hit) for hit in result.hits],
                "context": f"({len(result.context):,} characters, not stored)",
                "gold_ranges": (),
            }

        fields = account.run_journaled("outcome", run_and_serialise)
        hits = [Hit(**hit) for hit in fields["hits"]]
        return Result(**(fields | {"item": item, "hits": hits}))

    def _run_conversation(self, item: Item, account: Account) -> Result:
        agent_task = self._agent_task
        check_stop = account.meter.check
        observations = []
        context = None
        if self._cell.toolset.inject:
            retrieved = self._retrieve_context(item, account)
            if retrieved is None:
                return Result(item, "unsupported", "the retriever does not support this question", (), "", {})
            observations.append(retrieved)
            context = retrieved.text

        workspace = agent_task.create_workspace(item, self._cell.snapshot_of(item))
        shortlist = agent_task.shortlist_tools(item, workspace, context)
        if shortlist is not None:
            # The agent gets the context as tools, so it is not sent as text too.
            context = None
        tools = [*(shortlist or ()), *self._build_tools(item, workspace, account)]
        with self._open_conversation(item, account, workspace, tools) as conversation:
            turn_result, turn_scores = self._run_turns(
                item, conversation, account, workspace, context or "", observations
            )
        cut_contexts = [context.text for context in observations if context.measures.get("truncated")]
        observations += conversation.observations

        problems = [observation.trouble for observation in observations if observation.trouble]
        if turn_result.status == "ok" and problems:
            turn_result = TurnResult(turn_result.answer, "degraded", problems[0])
        hits = [hit for observation in observations for hit in observation.hits]
        outcome = AgentOutcome(
            turn_result=turn_result,
            delivered=conversation.delivery.text,
            hits=hits,
            workspace=workspace,
            measures=self._measure(item, account, observations, tools) | turn_scores,
            messages=conversation.messages,
            tools=tools,
            framing=conversation.delivery.framing(hits, workspace.corpus, cut_contexts),
        )
        if isinstance(conversation, Session):
            outcome = replace(outcome, keep=conversation.keep)
        result = agent_task.score(item, outcome, self._cell, check_stop)
        return replace(result, messages=conversation.messages)

    def _run_turns(
        self,
        item: Item,
        conversation: Any,
        account: Account,
        workspace: Workspace,
        context: str,
        observations: list[Observation],
    ) -> tuple[TurnResult, dict[str, float]]:
        """Runs the turns until one fails, and returns the deciding result with the turns' scores.

        A failure decides; otherwise the first result that is not ok; otherwise the last.
        `context` is for the first turn. Context retrieved for later turns is appended to `observations`.
        """
        agent_task = self._agent_task
        results: list[TurnResult] = []
        scores: dict[str, float] = {}
        turn_items = agent_task.turns(item)
        for number, turn_item in enumerate(turn_items, 1):
            account.turn = str(number)
            if number > 1:
                context = ""
                if self._cell.toolset.inject and (retrieved := self._retrieve_context(turn_item, account)):
                    context = retrieved.text
                    observations.append(retrieved)
            user_entry = compose_entry("user", context=context, user=agent_task.question(turn_item))
            result = conversation.turn(user_entry, is_last=number == len(turn_items))
            if result.status in FAILURES:
                results = [result]
                break
            results.append(result)
            scores |= agent_task.score_turn(item, number, workspace, account.meter.check)
        if isinstance(conversation, Session):
            scores |= conversation.scores
        if self._cell.dataset.replay_settings:
            scores |= getattr(conversation, "history_scores", {}) | last_turn_score(account.rows)
        deciding_result = next((result for result in results if result.status != "ok"), results[-1])
        return deciding_result, scores

    def _retrieve_context(self, item: Item, account: Account) -> Observation | None:
        """Returns the retriever's context for the item, or None if it does not support the question."""

        def retrieve_and_serialise() -> dict[str, Any] | None:
            observation = self._retriever_tools.context(item)
            return asdict(observation) if observation else None

        fields = account.run_journaled("context", retrieve_and_serialise)
        return Observation.from_dict(fields) if fields else None

    def _build_tools(self, item: Item, workspace: Workspace, account: Account) -> list[AgentTool]:
        toolset = self._cell.toolset
        if not isinstance(toolset, Toolset):
            return []
        tools = [
            *toolset.browsing_tools(workspace),
            *self._agent_task.tools(item, workspace, account.meter.check),
        ]
        used_names = [tool.schema.name for tool in tools]
        return tools + self._retriever_tools.tools(toolset, item, workspace, used_names)

    @contextmanager
    def _open_conversation(
        self, item: Item, account: Account, workspace: Workspace, tools: list[AgentTool]
    ) -> Iterator[Any]:
        """Yields a `Conversation` or an outside agent's session. It may add `read_back` to `tools`."""
        cell = self._cell
        agent_task = self._agent_task
        if not isinstance(cell.toolset, Toolset):
            with outside_session(cell, self._arm, account, item, workspace) as session:
                yield session
            return
        system = agent_task.system_prompt(cell.settings.k)
        instructions = self._retriever_tools.instructions(cell.toolset)
        system_entry = compose_entry("system", system=system, instructions=instructions)
        budget = cell.settings.budget
        policy = PolicyClient(self._arm, item.id) if cell.history else None
        history = HistoryManager(cell.tokenizer.count, budget, policy)
        for message in agent_task.earlier_messages(item):
            history.add(entry(message))
        if policy and policy.can_read:
            tools.append(read_back_tool(policy, item.id, [tool.schema.name for tool in tools]))
        cache = None
        if cell.dataset.replay_settings:
            cache = PrefixCache(cell.dataset.replay_settings, cell.settings.prompt_cache, cell.priced_as)
        yield Conversation(
            account,
            system_entry,
            tools,
            agent_task.limits,
            cell.tokenizer,
            budget,
            history,
            cache,
            self._arm.compressor,
        )
        if policy:
            policy.close()

    def _measure(
        self, item: Item, account: Account, observations: Sequence[Observation], tools: Sequence[AgentTool]
    ) -> dict[str, float]:
        count_tokens = self._cell.tokenizer.count
        called_names = [name for row in account.rows for name in row["called"] or ()]
        totals: Counter[str] = Counter()
        for observation in observations:
            totals.update(observation.measures)
        measures = {
            **totals,
            "truncated": float(totals["truncated"] > 0),
            "context_tokens": sum(count_tokens(observation.text) for observation in observations),
            "query_tokens": count_tokens(item.query),
            "tool_calls": len(called_names),
            "malformed": float(any(observation.is_malformed for observation in observations)),
        }
        toolset = self._cell.toolset
        adopted = toolset.adopted(called_names, tools) if isinstance(toolset, Toolset) else None
        if adopted is not None:
            measures["adopted"] = float(adopted)
        return measures


AGENT_LOOP = Loop(run_agent, uses_model=True)

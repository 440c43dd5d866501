"""The converse loop: one conversation an item, `model.concurrency` at a time."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any

from runner.agent.brief import Brief, Outcome
from runner.agent.conversation import Conversation, Ending
from runner.agent.offer import Offer
from runner.agent.retrieval import Retrieval
from runner.agent.tools import Observation, Tool
from runner.agent.workspace import Workspace
from runner.contract import FAILURES, Hit
from runner.errors import Cancelled
from runner.history.cache import PrefixCache
from runner.history.keeper import Keeper
from runner.history.policy import Policy, read_back
from runner.launch.arm import Arm
from runner.metering.ledger import last_turn_score
from runner.metering.meter import Account
from runner.metering.prompts import composed, entry
from runner.planning.plan import Cell
from runner.store.rows import Result
from runner.tasks.items import Item


def converse(cell: Cell, arm: Arm) -> Iterator[Result]:
    meter, brief = arm.meter, cell.questions.brief
    assert meter and brief
    brief.verify(cell, meter.check)
    desk, failures = _Desk(cell, brief, arm), list[BaseException]()
    stopped, check = threading.Event(), meter.check

    def check_all() -> None:
        check()
        if stopped.is_set():
            raise Cancelled

    def work(item: Item) -> Result:
        try:
            check_all()
            return desk.work(item, meter.account(item.id))
        except BaseException as failure:
            failures.append(failure)
            stopped.set()
            raise failures[0] from None

    meter.check = check_all
    # Leaving the pool waits for requests under way, so that what is paid for is journalled.
    with ThreadPoolExecutor(meter.speaker.concurrency) as pool:
        try:
            # The arm holds one snapshot at a time.
            for _, items in groupby(cell.questions.items, lambda item: item.snapshot):
                yield from pool.map(work, items)
        finally:
            stopped.set()
    meter.check = check


class _Desk:
    def __init__(self, cell: Cell, brief: Brief, arm: Arm) -> None:
        self._cell, self._brief, self._arm, self._retrieval = cell, brief, arm, Retrieval(cell, arm)

    def work(self, item: Item, account: Account) -> Result:
        if isinstance(self._cell.offer, Offer):
            return self._converse(item, account)

        # An outside agent cannot be replayed, and what passes through the tap is never stored.
        def outcome() -> dict[str, Any]:
            result = self._converse(item, account)
            hits, size = [*map(asdict, result.hits)], f"({len(result.context):,} characters, not stored)"
            return vars(result) | {"item": None, "hits": hits, "context": size}

        kept = account.remember("outcome", outcome)
        return Result(**kept | {"item": item, "hits": [Hit(**hit) for hit in kept["hits"]]})

    def _converse(self, item: Item, account: Account) -> Result:
        cell, brief, check = self._cell, self._brief, account.meter.check
        handed = [self._context(item, account)] if cell.offer.inject else []
        if None in handed:
            return Result(item, "unsupported", "the retriever does not support this question", (), "", {})
        seen = list(filter(None, handed))
        workspace = brief.workspace(item, cell.snapshot_of(item))
        context = "".join(o.text for o in seen)
        shortlist = brief.shortlist(item, workspace, context if handed else None)
        tools = [*(shortlist or ()), *self._tools(item, workspace, account)]
        with self._talk(item, account, workspace, tools) as talk:
            ending, checks = self._hold(item, talk, account, workspace, context * (shortlist is None), seen)
        seen += talk.observations
        if ending.status == "ok" and (trouble := next((o.trouble for o in seen if o.trouble), None)):
            ending = Ending(ending.answer, "degraded", trouble)
        delivered = "".join(o.text.removesuffix("\n") + "\n" for o in seen if o.text)
        measures = self._measures(item, account, seen, tools) | checks
        hits = [hit for o in seen for hit in o.hits]
        outcome = Outcome(ending, delivered, hits, workspace, measures, talk.messages, tools)
        return replace(brief.score(item, outcome, cell, check), messages=talk.messages)

    def _hold(
        self,
        item: Item,
        talk: Any,
        account: Account,
        workspace: Workspace,
        context: str,
        seen: list[Observation],
    ) -> tuple[Ending, dict[str, float]]:
        """Each turn, until one fails. The ending is the last turn's, or the first that went wrong."""
        brief, endings, scores = self._brief, list[Ending](), dict[str, float]()
        for number, asked in enumerate(turns := brief.turns(item), 1):
            account.turn = str(number)
            if number > 1:
                found = self._context(asked, account) if self._cell.offer.inject else None
                context = found.text if found else ""
                seen += filter(None, [found])
            said = composed("user", context=context, user=brief.question(asked))
            endings.append(talk.turn(said, is_last=number == len(turns)))
            if endings[-1].status in FAILURES:
                endings = endings[-1:]
                break
            scores |= brief.after_turn(item, number, workspace, account.meter.check)
        if self._cell.questions.telling:
            scores |= getattr(talk, "history_scores", {}) | last_turn_score(account.rows)
        return next((ending for ending in endings if ending.status != "ok"), endings[-1]), scores

    def _context(self, item: Item, account: Account) -> Observation | None:
        found = account.remember("context", lambda: (seen := self._retrieval.context(item)) and asdict(seen))
        return Observation.restored(found) if found else None

    def _tools(self, item: Item, workspace: Workspace, account: Account) -> list[Tool]:
        offer = self._cell.offer
        if not isinstance(offer, Offer):
            return []
        tools = [*offer.browsing(workspace), *self._brief.tools(item, workspace, account.meter.check)]
        return tools + self._retrieval.tools(offer, item, workspace, [tool.schema.name for tool in tools])

    @contextmanager
    def _talk(self, item: Item, account: Account, workspace: Workspace, tools: list[Tool]) -> Iterator[Any]:
        cell, brief = self._cell, self._brief
        system = brief.system(cell.settings.k)
        if not isinstance(cell.offer, Offer):
            with cell.offer.session(account, system, workspace, brief.limits) as session:
                yield session
            return
        opening = composed("system", system=system, instructions=self._retrieval.instructions(cell.offer))
        policy = Policy(self._arm, item.id) if cell.history else None
        keeper = Keeper(cell.tokenizer.count, cell.settings.budget, policy)
        for message in brief.earlier(item):
            keeper.add(entry(message))
        if policy and policy.can_read:
            tools.append(read_back(policy, item.id, [tool.schema.name for tool in tools]))
        cache = (
            PrefixCache(telling, cell.settings.prompt_cache) if (telling := cell.questions.telling) else None
        )
        yield Conversation(
            account, opening, tools, brief.limits, cell.tokenizer, cell.settings.budget, keeper, cache
        )
        if policy:
            policy.close()

    def _measures(
        self, item: Item, account: Account, seen: Sequence[Observation], tools: Sequence[Tool]
    ) -> dict[str, float]:
        count = self._cell.tokenizer.count
        called = [name for row in account.rows for name in row["called"] or ()]
        measures: Counter[str] = Counter()
        for observation in seen:
            measures.update(observation.measures)
        adopted = self._cell.offer.adopted(called, tools)
        return {
            **measures,
            "truncated": float(measures["truncated"] > 0),
            "context_tokens": sum(count(observation.text) for observation in seen),
            "query_tokens": count(item.query),
            "tool_calls": len(called),
            "malformed": float(any(observation.is_malformed for observation in seen)),
        } | ({} if adopted is None else {"adopted": float(adopted)})

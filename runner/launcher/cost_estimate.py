"""Before any request is paid for: the opt-ins, an estimate, and the cap."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.contract import Usage
from runner.errors import InputError
from runner.execution.agent.agent_task import agent_task_of
from runner.execution.agent.toolset import Toolset
from runner.execution.cell import Cell
from runner.models.handle import ModelHandle
from runner.models.metering.cap import Cap
from runner.targets import is_metered

log = logging.getLogger(__name__)

# What the estimate assumes of a conversation with tools, and of each reply.
_REQUESTS, _SCHEMA_TOKENS, _OUTPUT_TOKENS = 5, 400, 200
_UNLIMITED_BUDGET, _EXTRACTED_TOKENS = 8000, 2000


def check_run_code(cells: Sequence[Cell]) -> None:
    for cell in cells:
        agent_task = agent_task_of(cell.dataset)
        if agent_task and agent_task.runs_code and not cell.settings.run_code:
            raise InputError(
                f"task={cell.point.choices['task']} runs code that a model wrote, with your rights;"
                " allow that with run_code=true, and see task.prefix for a container"
            )


def spending_cap(pending: Sequence[Cell], prices: Mapping[str, Any], is_needed: bool = True) -> Cap:
    """The cap for the cells that are still to run. Says first what they may cost."""
    paid = [
        c
        for c in pending
        if c.model_handle and c.model_handle.is_paid and not (c.unavailable or c.not_applicable)
    ]
    usd, tokens = (
        min(filter(None, (getattr(cell.settings, f"cap_{unit}") for cell in paid)), default=None)
        for unit in ("usd", "tokens")
    )
    cap = Cap(usd, tokens, prices)
    if not paid:
        return cap
    parts = [part for cell in paid for part in _estimate(cell)]
    costs = [cap.cost([name], usage) for name, usage, _ in parts]
    unpriced = [name for (name, _, _), cost in zip(parts, costs, strict=True) if cost is None]
    total = sum((cost or 0) * times for cost, (_, _, times) in zip(costs, parts, strict=True))
    log.info(
        "estimate for %d paid cells: about %s tokens, %s. It assumes no cache, a half-full budget,"
        " and %d requests where there are tools",
        len(paid),
        f"{sum((usage.prompt + (usage.output or 0)) * times for _, usage, times in parts):,}",
        f"at an unknown price ({unpriced[0]})" if unpriced else f"${total:,.{2 if total >= 0.1 else 4}f}",
        _REQUESTS,
    )
    if is_needed:
        _check_can_pay(paid, cap, unpriced)
    return cap


def _check_can_pay(paid: Sequence[Cell], cap: Cap, unpriced: Sequence[str]) -> None:
    if cap.usd is None and cap.tokens is None:
        raise InputError("a live model needs a spending cap: add cap.usd=DOLLARS, or cap.tokens=NUMBER")
    if unpriced and cap.usd is not None:
        raise InputError(
            f"cap.usd needs a price for {unpriced[0]}: give one in a spec's prices, or use cap.tokens"
        )
    for cell in paid:
        # Reading it raises if there is none.
        getattr(cell.model_handle and cell.model_handle.model, "key", None)


def _estimate(cell: Cell) -> list[tuple[str, Usage, int]]:
    """Each model's name, a mean request to it, and how many."""
    assert cell.model_handle
    items, agent_task, count = cell.dataset.items, agent_task_of(cell.dataset), cell.tokenizer.count
    parts = []
    if is_metered(cell.config["retriever"]):
        parts.append(
            (cell.model_handle.embedding_name, Usage(1000, 0), cell.snapshot.facts["bytes"] // 4000 + 1)
        )
    parts += _of_dialogues(cell, cell.model_handle)
    if agent_task:
        context = (cell.settings.budget or _UNLIMITED_BUDGET) // 2
        asked = count(agent_task.system(cell.settings.k)) + sum(
            count(agent_task.question(i)) for i in items
        ) // len(items)
        has_tools = agent_task.runs_code or not isinstance(cell.toolset, Toolset) or bool(cell.toolset.offer)
        requests = min(_REQUESTS, agent_task.limits.steps) if has_tools else 1
        grown = (requests - 1) * (context + _OUTPUT_TOKENS) // 2
        prompt = asked + context * cell.toolset.inject + _SCHEMA_TOKENS * has_tools + grown
        output = min(_OUTPUT_TOKENS, cell.model_handle.max_output)
        turns = sum(len(agent_task.turns(item)) for item in items)
        # Each turn sends the earlier ones again, as far as a policy lets it.
        earlier = (turns // len(items) - 1) * grown
        prompt += min(earlier, 2 * context) if cell.history else earlier
        parts.append((cell.model_handle.name, Usage(prompt, output), requests * turns))
    return parts


def _of_dialogues(cell: Cell, model_handle: ModelHandle) -> Iterator[tuple[str, Usage, int]]:
    """Only probes with an answer are sent, and what the policy asks."""
    history = cell.history or {}
    for trajectory in cell.dataset.trajectories:
        tokens = sum(len(said.message.text) for said in trajectory.events) // 4
        turns = sum(said.message.role == "user" for said in trajectory.events) or 1
        prompt = min(tokens, cell.settings.budget or tokens) if history else tokens
        probes = sum(
            bool(scoring_point.probe and scoring_point.probe.answer)
            for scoring_point in trajectory.scoring_points
        )
        yield model_handle.name, Usage(prompt + _SCHEMA_TOKENS, _OUTPUT_TOKENS), probes
        if history.get("extract") == "model":
            yield model_handle.name, Usage(min(tokens // turns, _EXTRACTED_TOKENS), _OUTPUT_TOKENS), turns
        if history.get("embed"):
            yield model_handle.embedding_name, Usage(_OUTPUT_TOKENS // 4, 0), 2 * turns

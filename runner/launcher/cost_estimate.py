"""Checks made before a sweep starts: permission to run code, the cost estimate and the spending cap."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.contract import Usage
from runner.errors import InputError
from runner.execution.agent.agent_task import AgentTask, agent_task_of
from runner.execution.agent.toolset import Toolset
from runner.execution.cell import Cell
from runner.io.folders import output_folder
from runner.launcher.expected_usage import ItemUsage, measured_usage, paid_cells, typical_usage
from runner.models.handle import ModelHandle
from runner.models.metering.cap import Cap
from runner.targets import is_metered

log = logging.getLogger(__name__)

# The estimate's assumptions.
_REQUESTS_WITH_TOOLS = 5
_SCHEMA_TOKENS = 400
_OUTPUT_TOKENS = 200
_BUDGET_IF_UNLIMITED = 8000
_MAX_EXTRACTION_TOKENS = 2000
_EMBEDDING_TOKENS = 1000
_CHARACTERS_PER_TOKEN = 4
_ASSUMPTIONS = f"no cache, a half-full budget, and {_REQUESTS_WITH_TOOLS} requests where there are tools"
# Real agents often take more requests than this for a bug fix.
_FEW_STEPS = 100


@dataclass(frozen=True)
class _RequestEstimate:
    model: str
    # The usage of an average request.
    usage: Usage
    count: float
    # True if it is made once for the corpus, however many items there are.
    is_indexing: bool = False
    source: str = _ASSUMPTIONS


@dataclass(frozen=True)
class CostEstimate:
    tokens: int
    usd: float
    # The part of `usd` that does not grow with the number of items.
    indexing_usd: float
    # The models that `usd` leaves out.
    unpriced: Sequence[str]
    # What the figures go by.
    sources: Sequence[str] = ()


def check_run_code(cells: Sequence[Cell]) -> None:
    for cell in cells:
        agent_task = agent_task_of(cell.dataset)
        if cell.settings.run_code:
            continue
        if getattr(cell.toolset, "runs_code", False):
            raise InputError(
                f"arm={cell.point.choices['arm']} runs a model's commands without asking, with your"
                " permissions; allow that with run_code=true, best inside a container"
            )
        if agent_task and agent_task.runs_code:
            raise InputError(
                f"task={cell.point.choices['task']} runs code that a model wrote, with your permissions;"
                " allow that with run_code=true, and see task.prefix for a container"
            )


def spending_cap(pending: Sequence[Cell], prices: Mapping[str, Any], enforce: bool = True) -> Cap:
    """Logs the estimated cost of the cells that are still to run, and returns their spending cap.

    A dry run passes `enforce=False`, so that a missing cap, price or API key is not an error.
    """
    paid = [cell for cell in pending if makes_paid_requests(cell)]
    usd = min((cell.settings.cap_usd for cell in paid if cell.settings.cap_usd), default=None)
    tokens = min((cell.settings.cap_tokens for cell in paid if cell.settings.cap_tokens), default=None)
    cap = Cap(usd, tokens, prices)
    if not paid:
        return cap

    estimate = estimate_cost(paid, prices)
    unpriced = estimate.unpriced
    log.info(
        "estimate for %s: about %s tokens, %s, going by %s",
        f"{len(paid):,} paid cell{'s' if len(paid) > 1 else ''}",
        f"{estimate.tokens:,}",
        f"at an unknown price ({unpriced[0]})" if unpriced else format_dollars(estimate.usd),
        " and ".join(estimate.sources),
    )
    if usd is not None and estimate.usd > usd:
        log.warning("that is over cap.usd, so the run may stop early; with a higher cap it then resumes")
    _warn_of_few_steps(paid)
    if enforce:
        _check_can_pay(paid, cap, unpriced)
    return cap


def _warn_of_few_steps(paid: Sequence[Cell]) -> None:
    for cell in paid:
        agent_task = agent_task_of(cell.dataset)
        is_real_agent = getattr(cell.toolset, "runs_code", False)
        if is_real_agent and agent_task and agent_task.runs_code and agent_task.limits.steps < _FEW_STEPS:
            log.warning(
                "task.max_steps=%d stops many runs of a real agent before they end; try task.max_steps=250",
                agent_task.limits.steps,
            )
            return


def estimate_cost(paid: Sequence[Cell], prices: Mapping[str, Any]) -> CostEstimate:
    pricing = Cap(None, None, prices)
    stored = paid_cells(output_folder())
    sources = []
    tokens = 0.0
    usd = 0.0
    indexing_usd = 0.0
    unpriced = []
    for cell in paid:
        for estimate in _estimate_requests(cell, measured_usage(cell, stored)):
            if estimate.count:
                sources.append(estimate.source)
            tokens += (estimate.usage.prompt + (estimate.usage.output or 0)) * estimate.count
            cost = pricing.cost([estimate.model], estimate.usage)
            if cost is None:
                unpriced.append(estimate.model)
                continue
            usd += cost * estimate.count
            if estimate.is_indexing:
                indexing_usd += cost * estimate.count
    return CostEstimate(
        round(tokens), usd, indexing_usd, unpriced, list(dict.fromkeys(sources)) or [_ASSUMPTIONS]
    )


def makes_paid_requests(cell: Cell) -> bool:
    if cell.unavailable or cell.not_applicable:
        return False
    return cell.model_handle is not None and cell.model_handle.is_paid


def format_dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 else f"${usd:,.4f}"


def _check_can_pay(paid: Sequence[Cell], cap: Cap, unpriced: Sequence[str]) -> None:
    if cap.usd is None and cap.tokens is None:
        raise InputError("a live model needs a spending cap: add cap.usd=DOLLARS, or cap.tokens=NUMBER")
    if unpriced and cap.usd is not None:
        raise InputError(
            f"cap.usd needs a price for {unpriced[0]}: give one in a spec's prices, or use cap.tokens"
        )
    for cell in paid:
        assert cell.model_handle
        # Reading the property raises if the API key is missing.
        getattr(cell.model_handle.model, "key", None)


def _estimate_requests(cell: Cell, measured: ItemUsage | None) -> Iterator[_RequestEstimate]:
    model = cell.model_handle
    assert model
    if is_metered(cell.config["retriever"]):
        count = cell.snapshot.facts["bytes"] // (_EMBEDDING_TOKENS * _CHARACTERS_PER_TOKEN) + 1
        yield _RequestEstimate(model.embedding_name, Usage(_EMBEDDING_TOKENS, 0), count, is_indexing=True)
    yield from _estimate_replay_requests(cell, model)
    agent_task = agent_task_of(cell.dataset)
    if agent_task is None:
        return
    expected = measured or _usage_of_a_real_agent(cell, agent_task, model)
    if expected is None:
        yield _estimate_agent_requests(cell, agent_task, model)
        return
    for name, usage, count in expected.requests:
        yield _RequestEstimate(name, usage, count * len(cell.dataset.items), source=expected.source)


def _usage_of_a_real_agent(cell: Cell, agent_task: AgentTask, model: ModelHandle) -> ItemUsage | None:
    """A bug fix takes dozens of requests, and an outside agent's requests are large on any task."""
    if agent_task.runs_code:
        return typical_usage(cell, model.name, agent_task.limits.steps)
    if isinstance(cell.toolset, Toolset):
        return None
    return typical_usage(cell, model.name, min(_REQUESTS_WITH_TOOLS, agent_task.limits.steps))


def _estimate_agent_requests(cell: Cell, agent_task: AgentTask, model: ModelHandle) -> _RequestEstimate:
    items = cell.dataset.items
    count_tokens = cell.tokenizer.count
    context_tokens = (cell.settings.budget or _BUDGET_IF_UNLIMITED) // 2
    prompt_tokens = count_tokens(agent_task.system_prompt(cell.settings.k))
    prompt_tokens += sum(count_tokens(agent_task.question(item)) for item in items) // len(items)
    if cell.toolset.inject:
        prompt_tokens += context_tokens

    requests_per_turn = 1
    if cell.toolset.offer:
        requests_per_turn = min(_REQUESTS_WITH_TOOLS, agent_task.limits.steps)
        prompt_tokens += _SCHEMA_TOKENS
    # Each request resends the replies and tool results of the turn so far.
    mean_growth = (requests_per_turn - 1) * (context_tokens + _OUTPUT_TOKENS) // 2
    prompt_tokens += mean_growth

    # Each turn also resends the earlier turns, unless a history policy limits them.
    turns = sum(len(agent_task.turns(item)) for item in items)
    history_tokens = (turns // len(items) - 1) * mean_growth
    if cell.history:
        history_tokens = min(history_tokens, 2 * context_tokens)
    usage = Usage(prompt_tokens + history_tokens, min(_OUTPUT_TOKENS, model.max_output))
    return _RequestEstimate(model.name, usage, requests_per_turn * turns)


def _estimate_replay_requests(cell: Cell, model: ModelHandle) -> Iterator[_RequestEstimate]:
    """A replay sends only the probes that have an expected answer, and the history policy's own requests."""
    history = cell.history or {}
    for trajectory in cell.dataset.trajectories:
        tokens = sum(len(event.message.text) for event in trajectory.events) // _CHARACTERS_PER_TOKEN
        turns = sum(event.message.role == "user" for event in trajectory.events) or 1
        prompt_tokens = tokens
        if history and cell.settings.budget:
            prompt_tokens = min(tokens, cell.settings.budget)
        probes = sum(1 for point in trajectory.scoring_points if point.probe and point.probe.answer)
        yield _RequestEstimate(model.name, Usage(prompt_tokens + _SCHEMA_TOKENS, _OUTPUT_TOKENS), probes)
        if history.get("extract") == "model":
            turn_tokens = min(tokens // turns, _MAX_EXTRACTION_TOKENS)
            yield _RequestEstimate(model.name, Usage(turn_tokens, _OUTPUT_TOKENS), turns)
        if history.get("embed"):
            yield _RequestEstimate(model.embedding_name, Usage(_OUTPUT_TOKENS // 4, 0), 2 * turns)

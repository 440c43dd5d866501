"""Before any request is paid for: the opt-ins, an estimate, and the cap."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.agent.offer import Offer
from runner.contract import Usage
from runner.errors import InputError
from runner.metering.cap import Cap
from runner.models.speaker import Speaker
from runner.planning.plan import Cell
from runner.targets import is_metered

log = logging.getLogger(__name__)

# What the estimate assumes of a conversation with tools, and of each reply.
_REQUESTS, _SCHEMA_TOKENS, _OUTPUT_TOKENS = 5, 400, 200
_UNLIMITED_BUDGET, _EXTRACTED_TOKENS = 8000, 2000


def check_opt_ins(cells: Sequence[Cell]) -> None:
    for cell in cells:
        if cell.questions.brief and cell.questions.brief.runs_code and not cell.settings.run_code:
            raise InputError(
                f"task={cell.point.choices['task']} runs code that a model wrote, with your rights;"
                " allow that with run_code=true, and see task.prefix for a container"
            )


def spending_cap(pending: Sequence[Cell], prices: Mapping[str, Any], is_needed: bool = True) -> Cap:
    """The cap for the cells that are still to run. Says first what they may cost."""
    paid = [c for c in pending if c.speaker and c.speaker.is_paid and not (c.unavailable or c.not_applicable)]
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
        getattr(cell.speaker and cell.speaker.model, "key", None)


def _estimate(cell: Cell) -> list[tuple[str, Usage, int]]:
    """Each model's name, a mean request to it, and how many."""
    assert cell.speaker
    items, brief, count = cell.questions.items, cell.questions.brief, cell.tokenizer.count
    parts = []
    if is_metered(cell.config["retriever"]):
        parts.append((cell.speaker.embedding_name, Usage(1000, 0), cell.snapshot.facts["bytes"] // 4000 + 1))
    parts += _of_dialogues(cell, cell.speaker)
    if brief:
        context = (cell.settings.budget or _UNLIMITED_BUDGET) // 2
        asked = count(brief.system(cell.settings.k)) + sum(count(brief.question(i)) for i in items) // len(
            items
        )
        has_tools = brief.runs_code or not isinstance(cell.offer, Offer) or bool(cell.offer.offer)
        requests = min(_REQUESTS, brief.limits.steps) if has_tools else 1
        grown = (requests - 1) * (context + _OUTPUT_TOKENS) // 2
        prompt = asked + context * cell.offer.inject + _SCHEMA_TOKENS * has_tools + grown
        output = min(_OUTPUT_TOKENS, cell.speaker.max_output)
        turns = sum(len(brief.turns(item)) for item in items)
        # Each turn sends the earlier ones again, as far as a policy lets it.
        earlier = (turns // len(items) - 1) * grown
        prompt += min(earlier, 2 * context) if cell.history else earlier
        parts.append((cell.speaker.name, Usage(prompt, output), requests * turns))
    return parts


def _of_dialogues(cell: Cell, speaker: Speaker) -> Iterator[tuple[str, Usage, int]]:
    """Only probes with an answer are sent, and what the policy asks."""
    history = cell.history or {}
    for dialogue in cell.questions.dialogues:
        tokens = sum(len(said.message.text) for said in dialogue.events) // 4
        turns = sum(said.message.role == "user" for said in dialogue.events) or 1
        prompt = min(tokens, cell.settings.budget or tokens) if history else tokens
        probes = sum(bool(stop.probe and stop.probe.answer) for stop in dialogue.stops)
        yield speaker.name, Usage(prompt + _SCHEMA_TOKENS, _OUTPUT_TOKENS), probes
        if history.get("extract") == "model":
            yield speaker.name, Usage(min(tokens // turns, _EXTRACTED_TOKENS), _OUTPUT_TOKENS), turns
        if history.get("embed"):
            yield speaker.embedding_name, Usage(_OUTPUT_TOKENS // 4, 0), 2 * turns

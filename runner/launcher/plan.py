"""Loads each point's inputs and gives it a key. All bad input is found here, before anything runs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from runner.contract import Identity, Unavailable
from runner.corpora.collector import describe_skips
from runner.errors import InputError, NotApplicable
from runner.execution.agent.limits import Limits
from runner.execution.cell import Cell
from runner.execution.point import Point
from runner.execution.settings import Settings, read_settings
from runner.io.digests import value_digest
from runner.launcher.fingerprint import fingerprint
from runner.launcher.inputs import NO_CORPUS, NO_QUESTIONS, Inputs, build
from runner.launcher.overrides import MAX_CELLS
from runner.models.handle import ModelHandle
from runner.models.prices import find_rate
from runner.store.cell_names import CellNames

log = logging.getLogger(__name__)


def plan(
    points: Sequence[Point],
    names: Sequence[CellNames],
    tools: Mapping[str, Identity | str] | None = None,
    prices: Mapping[str, Any] | None = None,
) -> list[Cell]:
    inputs = Inputs(is_sliced=any(point.has_class("memory") for point in points))
    # The quick checks come first, so that a typo does not wait for a download.
    checked = [(point, read_settings(point.config), inputs.code(point)) for point in points]
    if sum(settings.trials for _, settings, _ in checked) > MAX_CELLS:
        raise InputError(f"with its trials the grid has more than {MAX_CELLS:,} cells")
    cells = []
    for number, (point, settings, code) in enumerate(checked):
        cell = _with_inputs(point, number, names[number], settings, inputs)
        cell = _with_tool(cell, (tools or {}).get(repr(point.config["retriever"])))
        cell = _with_model(_with_memory(cell, inputs), inputs, prices or {})
        digests = {**cell.fingerprint, "code": code}
        cells += [
            replace(cell, trial=trial, fingerprint=fingerprint(point.config, trial, digests))
            for trial in range(1, settings.trials + 1)
        ]
    for summary in dict.fromkeys(_corpus_summary(cell) for cell in cells if not cell.dataset.trajectories):
        log.info("%s", summary)
    # Trial by trial, so that a drift in the machine's speed falls on every arm alike.
    return sorted(cells, key=lambda cell: cell.trial)


def _with_inputs(point: Point, number: int, names: CellNames, settings: Settings, inputs: Inputs) -> Cell:
    """Its fingerprint holds only digests so far."""
    try:
        (dataset, not_applicable), unavailable = inputs.questions(point, settings), None
    except Unavailable as reason:
        dataset, not_applicable, unavailable = NO_QUESTIONS, None, str(reason)
    own = NO_CORPUS if dataset.trajectories else next(iter(dataset.snapshots.values()), None)
    snapshot = own or inputs.snapshot(point)
    tokenizer = inputs.tokenizer(point)
    digests = {"corpus": snapshot.digest, "items": dataset.digest, "tokenizer": tokenizer.digest}
    return Cell(
        point,
        number,
        names,
        1,
        settings,
        snapshot,
        dataset,
        not_applicable,
        tokenizer,
        digests,
        unavailable,
    )


def _keyed(cell: Cell, **digests: Any) -> Cell:
    return replace(cell, fingerprint=cell.fingerprint | digests)


def _with_tool(cell: Cell, tool: Identity | str | None) -> Cell:
    if isinstance(tool, str):
        return replace(cell, unavailable=tool)
    return _keyed(replace(cell, tool=tool), tool=value_digest([tool.version, tool.digest])) if tool else cell


def _with_memory(cell: Cell, inputs: Inputs) -> Cell:
    try:
        found = inputs.timeline(cell.point, cell.dataset, cell.settings.seed)
    except NotApplicable as reason:
        return replace(cell, not_applicable=str(reason))
    return _keyed(replace(cell, timeline=found), episodes=found.digest) if found else cell


def _with_model(cell: Cell, inputs: Inputs, prices: Mapping[str, Any]) -> Cell:
    point, agent_task = cell.point, cell.dataset.agent_task
    if model_handle := inputs.model_handle(point, cell.dataset):
        cell = _keyed(replace(cell, model_handle=model_handle), model=model_handle.digest)
    if cell.dataset.trajectories and point.is_oracle:
        return replace(cell, not_applicable="here history=full is the ceiling, and there is no oracle")
    if not (agent_task and model_handle):
        is_offered = point.value("tools.offer") or point.value("tools.command")
        misfit = f"tools={point.choices['tools']} needs a task such as explore" if is_offered else None
        return replace(cell, not_applicable=cell.not_applicable or misfit)
    offer = _offer(point, model_handle)
    cell = replace(cell, toolset=offer, not_applicable=cell.not_applicable or agent_task.misfit(offer))
    if cell.history and hasattr(offer, "session"):
        cell = replace(cell, not_applicable="an outside agent keeps its own history; use history=full")
    cell = _keyed(cell, rate=_rate_for_limit(agent_task.limits, model_handle, prices))
    try:
        return _keyed(cell, agent=getattr(offer, "digest", None))
    except Unavailable as reason:
        return replace(cell, unavailable=str(reason))


def _offer(point: Point, model_handle: ModelHandle) -> Any:
    offer = build("tools", point)
    if hasattr(offer, "session") and not hasattr(model_handle.model, "url"):
        raise InputError(
            f"arm={point.choices['arm']} is an outside agent, and needs model=openai or model=anthropic"
        )
    return offer


def _rate_for_limit(
    limits: Limits, model_handle: ModelHandle, prices: Mapping[str, Any]
) -> dict[str, Any] | None:
    """A price is in a key only where it decides when a conversation ends."""
    if limits.usd is None:
        return None
    rate = find_rate([model_handle.name], prices)
    if rate is None or rate.output is None:
        raise InputError(f"task.max_usd needs a price for {model_handle.name}; give one in a spec's prices")
    return asdict(rate)


def _corpus_summary(cell: Cell) -> str:
    skips = f"; skipped: {describe_skips(cell.snapshot.skipped)}" if cell.snapshot.skipped else ""
    first = f" in the first of {count} snapshots" if (count := len(cell.dataset.snapshots)) > 1 else ""
    return f"corpus {cell.point.choices['corpus']}: {len(cell.snapshot.corpus):,} documents{first}{skips}"

"""Turns points into cells by loading their inputs and computing their keys, before anything runs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from runner.contract import Identity, Unavailable
from runner.corpora.collector import describe_skips
from runner.corpora.snapshot import trees_digest
from runner.errors import InputError, NotApplicable
from runner.execution.agent.agent_task import AgentTask, agent_task_of
from runner.execution.agent.limits import Limits
from runner.execution.cell import Cell
from runner.execution.compression import Compressed, read_kinds
from runner.execution.outside.agent import OutsideAgent
from runner.execution.outside.mcp_server import mcp_server_of
from runner.execution.point import Point
from runner.execution.settings import read_settings
from runner.io.digests import value_digest
from runner.launcher.declarations import Declaration, declare
from runner.launcher.fingerprint import build_fingerprint
from runner.launcher.inputs import NO_CORPUS, NO_ITEMS, Inputs, build_component
from runner.launcher.overrides import MAX_CELLS
from runner.models.handle import ModelHandle
from runner.models.prices import find_rate
from runner.store.run_record import CellNames
from runner.targets import has_user_class
from runner.trajectories.pricing import request_cost

log = logging.getLogger(__name__)


class Planner:
    """The constructor runs the quick checks, so a typo is reported before `cells` downloads anything."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self._inputs = Inputs(tags_memory_slices=any(point.has_class("memory") for point in points))
        self._settings = [read_settings(point.config) for point in points]
        if sum(settings.trials for settings in self._settings) > MAX_CELLS:
            raise InputError(
                f"with its trials the grid has more than {MAX_CELLS:,} cells; sweep fewer values"
            )
        self._code = [self._inputs.code(point) for point in points]
        for point in points:
            read_kinds(point.config["compress"] if point.has_class("compress") else {})
        self._compressed: dict[str, dict[bytes, Compressed]] = {}
        self.declarations: list[Declaration] = [declare(point, self._inputs) for point in points]

    def cells(
        self,
        names: Sequence[CellNames],
        tools: Mapping[str, Identity | str] | None = None,
        prices: Mapping[str, Any] | None = None,
    ) -> list[Cell]:
        """`tools` maps the repr of an outside tool's config to its identity, or to why it is unavailable."""
        cells = []
        for number, point in enumerate(self._points):
            cell = self._load_cell(number, names[number])
            for config in filter(None, (point.config["retriever"], cell.compress)):
                cell = _with_tool(cell, (tools or {}).get(repr(config)))
            cell = self._with_compressed_results(cell)
            cell = self._with_memory(cell)
            cell = self._with_model(cell, prices or {})
            cell = _with_logs(cell, prices or {})
            for trial in range(1, cell.settings.trials + 1):
                cells.append(replace(cell, trial=trial, fingerprint=cell.fingerprint.updated(trial=trial)))
        for summary in dict.fromkeys(_corpus_summary(cell) for cell in cells if cell.loop.uses_corpus):
            log.info("%s", summary)
        # Run trial by trial, so that any drift in the machine's speed affects every arm equally.
        return sorted(cells, key=lambda cell: cell.trial)

    def _load_cell(self, number: int, names: CellNames) -> Cell:
        point = self._points[number]
        settings = self._settings[number]
        dataset = NO_ITEMS
        not_applicable = None
        unavailable = None
        try:
            dataset = self._inputs.dataset(point, settings)
        except NotApplicable as reason:
            not_applicable = str(reason)
        except Unavailable as reason:
            unavailable = str(reason)

        loop = self._inputs.task(point).loop
        if not loop.uses_corpus:
            snapshot = NO_CORPUS
        elif dataset.snapshots:
            snapshot = next(iter(dataset.snapshots.values()))
        else:
            snapshot = self._inputs.snapshot(point)
        tokenizer = self._inputs.tokenizer(point)
        fingerprint = build_fingerprint(
            point.config, self._code[number], snapshot.digest, dataset.digest, tokenizer.digest
        )
        return Cell(
            point=point,
            number=number,
            names=names,
            trial=1,
            settings=settings,
            loop=loop,
            snapshot=snapshot,
            dataset=dataset,
            tokenizer=tokenizer,
            fingerprint=fingerprint,
            user_metrics=self.declarations[number].user_metrics,
            not_applicable=not_applicable,
            unavailable=unavailable,
        )

    def _with_compressed_results(self, cell: Cell) -> Cell:
        if not cell.compress:
            return cell
        # Further trials exist to show whether an arm varies, so they share nothing.
        is_shared = cell.settings.trials == 1
        key = repr(cell.config["compress"])
        return replace(cell, compressed=self._compressed.setdefault(key, {}) if is_shared else None)

    def _with_memory(self, cell: Cell) -> Cell:
        try:
            timeline = self._inputs.timeline(cell.point, cell.dataset, cell.settings.seed)
        except NotApplicable as reason:
            return replace(cell, not_applicable=str(reason))
        if timeline is None:
            return cell
        return _add_to_key(replace(cell, timeline=timeline), episodes=timeline.digest)

    def _with_model(self, cell: Cell, prices: Mapping[str, Any]) -> Cell:
        point = cell.point
        model = self._inputs.model_handle(point, cell.dataset)
        if model:
            cell = _add_to_key(replace(cell, model_handle=model), model=model.digest)
        if point.is_oracle and not cell.loop.uses_corpus:
            return replace(cell, not_applicable="here history=full is the ceiling, and there is no oracle")
        if point.is_oracle and _lacks_gold_for_the_oracle(cell):
            return replace(cell, not_applicable="the task's items have no gold for the oracle to deliver")
        agent_task = agent_task_of(cell.dataset)
        if agent_task and model:
            return _with_toolset(cell, agent_task, model, prices)
        offers_tools = point.value("tools.offer") or point.value("tools.command")
        if offers_tools and not cell.not_applicable:
            return replace(
                cell, not_applicable=f"tools={point.choices['tools']} needs a task such as explore"
            )
        return cell


def _with_logs(cell: Cell, prices: Mapping[str, Any]) -> Cell:
    if cell.point.is_recorded and not all(item.lookup for item in cell.dataset.items):
        return replace(cell, not_applicable="arm=recorded is what a logged agent received; use task=lookups")
    if not cell.loop.uses_prices:
        return cell
    logged = [request for trajectory in cell.dataset.trajectories for request in trajectory.requests()]
    rates = {"costs": value_digest([request_cost(request, prices) for request in logged]), "prices": prices}
    return _add_to_key(replace(cell, prices=prices), rate=rates)


def _lacks_gold_for_the_oracle(cell: Cell) -> bool:
    """A user's task may score something else than gold, and an empty answer is then no ceiling."""
    items = cell.dataset.items
    has_gold = any(item.gold or item.expects_nothing for item in items)
    return bool(items) and not has_gold and has_user_class(cell.config["task"])


def _add_to_key(cell: Cell, **digests: Any) -> Cell:
    return replace(cell, fingerprint=cell.fingerprint.updated(**digests))


def _with_tool(cell: Cell, tool: Identity | str | None) -> Cell:
    if tool is None:
        return cell
    if isinstance(tool, str):
        return replace(cell, unavailable=tool)
    # An arm may have both an outside retriever and an outside compressor. It is described by the first.
    digest = value_digest([tool.version, tool.digest, *([cell.fingerprint.tool] if cell.tool else [])])
    return _add_to_key(replace(cell, tool=cell.tool or tool), tool=digest)


def _with_toolset(cell: Cell, agent_task: AgentTask, model: ModelHandle, prices: Mapping[str, Any]) -> Cell:
    toolset = build_component("tools", cell.point)
    cell = replace(
        cell, toolset=toolset, not_applicable=cell.not_applicable or agent_task.incompatibility(toolset)
    )
    is_outside_agent = isinstance(toolset, OutsideAgent)
    if is_outside_agent or agent_task.runs_code:
        cell = _add_to_key(cell, tree=trees_digest(cell.dataset.snapshots.values() or [cell.snapshot]))
    cell = _add_to_key(cell, rate=_rate_for_limit(agent_task.limits, model, prices))
    try:
        return _with_outside_agent(cell, toolset, agent_task, model) if is_outside_agent else cell
    except NotApplicable as reason:
        return replace(cell, not_applicable=str(reason))
    except Unavailable as reason:
        return replace(cell, unavailable=str(reason))


def _with_outside_agent(cell: Cell, agent: OutsideAgent, agent_task: AgentTask, model: ModelHandle) -> Cell:
    point = cell.point
    if not hasattr(model.model, "url") or agent.provider not in (None, model.provider):
        models = f"model={agent.provider}" if agent.provider else "model=openai or model=anthropic"
        raise InputError(f"arm={point.choices['arm']} is an outside agent, and needs {models}")
    if cell.history:
        raise NotApplicable("an outside agent keeps its own history; use history=full")
    has_later_turns = any(len(agent_task.turns(item)) > 1 for item in cell.dataset.items)
    if not agent.answers and (has_later_turns or not agent_task.runs_code):
        raise NotApplicable("this agent only edits files, in one turn; use task=swe")
    if point.choices["retriever"] != "none" and not agent.inject:
        if agent.speaks_mcp:
            cell = replace(cell, mcp_server=mcp_server_of(point))
        elif "retriever" in point.overrides or agent.runs_code:
            raise NotApplicable(
                "this agent takes no MCP server, so it cannot use a retriever; to test a program, describe"
                " it in tools.instructions and name it in tools.testing"
            )
    return _add_to_key(cell, agent=agent.digest)


def _rate_for_limit(limits: Limits, model: ModelHandle, prices: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns the model's prices if they decide when a conversation ends. Only then are they in the key."""
    if limits.usd is None:
        return None
    rate = find_rate([model.name], prices)
    if rate is None or rate.output is None:
        raise InputError(f"task.max_usd needs a price for {model.name}; give one in a spec's prices")
    return asdict(rate)


def _corpus_summary(cell: Cell) -> str:
    summary = f"corpus {cell.point.choices['corpus']}: {len(cell.snapshot.corpus):,} documents"
    if len(cell.dataset.snapshots) > 1:
        summary += f" in the first of {len(cell.dataset.snapshots)} snapshots"
    if cell.snapshot.skipped:
        summary += f"; skipped: {describe_skips(cell.snapshot.skipped)}"
    return summary

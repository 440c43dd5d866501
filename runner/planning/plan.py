"""Loads each point's inputs and gives it a key. All bad input is found here, before anything runs."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from runner.agent.limits import Limits
from runner.billing.prices import find_rate
from runner.catalogs.sizing import sized
from runner.contract import Identity, Unavailable
from runner.corpora.collector import describe_skips
from runner.corpora.snapshot import Snapshot
from runner.digests import value_digest
from runner.errors import InputError, NotApplicable
from runner.metering.tokenizer import Tokenizer
from runner.models.speaker import Speaker
from runner.planning.fingerprint import code_digests, fingerprint
from runner.planning.grid import Point
from runner.planning.labels import Names
from runner.planning.options import SLOTS
from runner.planning.overrides import MAX_CELLS
from runner.planning.settings import Settings, read_settings
from runner.sources import targets_in
from runner.targets import instantiate, is_metered
from runner.tasks.items import Item, Questions

log = logging.getLogger(__name__)
T = TypeVar("T")

_METHODS = {
    "corpus": "load",
    "task": "questions",
    "tokenizer": "count",
    "model": "complete",
    "tools": "adopted",
}
_COMPONENTS = ("corpus", "task", "tokenizer", "retriever", "render")
_NO_QUESTIONS = Questions([], "none")


@dataclass(frozen=True, eq=False)
class Cell:
    point: Point
    # The point's number in the grid, which its trials share.
    number: int
    names: Names
    trial: int
    settings: Settings
    # The corpus as the arm first indexes it.
    snapshot: Snapshot
    questions: Questions
    # Why the corpus has no such task, if it has none.
    not_applicable: str | None
    tokenizer: Tokenizer
    fingerprint: dict[str, Any]
    # What is missing, if the arm or the gold needs a program that is not installed.
    unavailable: str | None = None
    tool: Identity | None = None
    # The model, where the task or the arm uses one.
    speaker: Speaker | None = None
    # An `Offer` of tools, or an outside agent.
    offer: Any = None

    def snapshot_of(self, item: Item) -> Snapshot:
        return self.snapshot if item.snapshot is None else self.questions.snapshots[item.snapshot]

    @property
    def config(self) -> dict[str, Any]:
        return self.point.config

    @cached_property
    def key(self) -> str:
        return value_digest(self.fingerprint)

    def describe(self) -> dict[str, Any]:
        """What the manifest says of the cell's inputs."""
        return {
            "key": self.key,
            "fingerprint": self.fingerprint,
            "corpus": self.snapshot.facts,
            "items": len(self.questions.items),
            "snapshots": len(self.questions.snapshots) or 1,
            "gold_method": self.questions.method,
            "tokens_estimated": self.tokenizer.is_estimate,
            **({"tool": asdict(self.tool)} if self.tool else {}),
            **(self.speaker.describe() if self.speaker else {}),
        }


class Inputs:
    """Each corpus, tokenizer and set of items is loaded once, however many cells use it."""

    def __init__(self) -> None:
        self._loaded: dict[str, Any] = {}

    def _once(self, key: object, load: Callable[[], T]) -> T:
        if repr(key) not in self._loaded:
            self._loaded[repr(key)] = load()
        loaded: T = self._loaded[repr(key)]
        return loaded

    def code(self, point: Point) -> dict[str, str]:
        for group in _COMPONENTS:
            config = point.config.get(group)
            if not isinstance(config, dict) or not isinstance(config.get("_target_"), str):
                raise InputError(f"{group}={point.choices[group]} names no class; give it a _target_")
        return self._once([*targets_in(point.config)], partial(code_digests, point.config))

    def snapshot(self, point: Point) -> Snapshot:
        snapshot: Snapshot = self._once(point.config["corpus"], lambda: _build("corpus", point).load())
        return snapshot

    def tokenizer(self, point: Point) -> Tokenizer:
        tokenizer: Tokenizer = self._once(point.config["tokenizer"], lambda: _build("tokenizer", point))
        return tokenizer

    def speaker(self, point: Point, questions: Questions) -> Speaker | None:
        if point.is_oracle and questions.brief and (reference := questions.brief.reference()):
            return Speaker(reference, "reference")
        if not (questions.brief or any(is_metered(point.config[slot]) for slot in SLOTS)):
            return None
        key = (point.config.get("model"), point.choices["model"])
        return self._once(key, lambda: Speaker(_build("model", point), point.choices["model"]))

    def questions(self, point: Point, settings: Settings) -> tuple[Questions, str | None]:
        """With the reason, if the corpus has no such task. `Unavailable` says what the gold needs."""

        def load() -> tuple[Questions, str | None]:
            try:
                questions = _build("task", point).questions(self.snapshot(point), settings.seed)
            except NotApplicable as reason:
                return _NO_QUESTIONS, str(reason)
            questions = sized(questions, self.snapshot(point), settings.seed)
            return questions.sample(settings.limit, settings.seed), None

        return self._once((point.config["corpus"], point.config["task"], settings.seed, settings.limit), load)


def _build(group: str, point: Point) -> Any:
    config = point.config.get(group)
    if not isinstance(config, dict) or "_target_" not in config:
        raise InputError(f"{group}={point.choices[group]} names no class; give it a _target_")
    try:
        component = instantiate(config)
    except (TypeError, AttributeError, ImportError, SyntaxError) as error:
        raise InputError(f"{group}={point.choices[group]}: {error}") from error
    if not hasattr(component, _METHODS[group]):
        raise InputError(f"{group}={point.choices[group]}: {config['_target_']} has no {_METHODS[group]}()")
    return component


def plan(
    points: Sequence[Point],
    names: Sequence[Names],
    tools: Mapping[str, Identity | str] | None = None,
    prices: Mapping[str, Any] | None = None,
) -> list[Cell]:
    inputs = Inputs()
    # The quick checks come first, so that a typo does not wait for a download.
    checked = [(point, read_settings(point.config), inputs.code(point)) for point in points]
    if sum(settings.trials for _, settings, _ in checked) > MAX_CELLS:
        raise InputError(f"with its trials the grid has more than {MAX_CELLS:,} cells")
    cells = []
    for number, (point, settings, code) in enumerate(checked):
        try:
            (questions, not_applicable), unavailable = inputs.questions(point, settings), None
        except Unavailable as reason:
            questions, not_applicable, unavailable = _NO_QUESTIONS, None, str(reason)
        snapshot = next(iter(questions.snapshots.values()), inputs.snapshot(point))
        tokenizer = inputs.tokenizer(point)
        digests: dict[str, Any] = {
            "corpus": snapshot.digest,
            "items": questions.digest,
            "tokenizer": tokenizer.digest,
            "code": code,
        }
        tool = (tools or {}).get(repr(point.config["retriever"]))
        if isinstance(tool, str):
            unavailable, tool = tool, None
        elif tool:
            digests["tool"] = value_digest([tool.version, tool.digest])
        speaker, offer = inputs.speaker(point, questions), None
        if speaker:
            digests["model"] = speaker.digest
        if questions.brief and speaker:
            offer = _offer(point, speaker)
            digests["rate"] = _rate_for_limit(questions.brief.limits, speaker, prices or {})
            try:
                digests["agent"] = getattr(offer, "digest", None)
            except Unavailable as reason:
                unavailable = str(reason)
        elif _needs_a_conversation(point):
            not_applicable = not_applicable or f"tools={point.choices['tools']} needs a task such as explore"
        for trial in range(1, settings.trials + 1):
            printed = fingerprint(point.config, trial, digests)
            cells.append(
                Cell(
                    point,
                    number,
                    names[number],
                    trial,
                    settings,
                    snapshot,
                    questions,
                    not_applicable,
                    tokenizer,
                    printed,
                    unavailable,
                    tool,
                    speaker,
                    offer,
                )
            )
    for summary in dict.fromkeys(map(_corpus_summary, cells)):
        log.info("%s", summary)
    # Trial by trial, so that a drift in the machine's speed falls on every arm alike.
    return sorted(cells, key=lambda cell: cell.trial)


def _needs_a_conversation(point: Point) -> bool:
    return bool(point.value("tools.offer") or point.value("tools.command"))


def _offer(point: Point, speaker: Speaker) -> Any:
    offer = _build("tools", point)
    if hasattr(offer, "session") and not hasattr(speaker.model, "url"):
        raise InputError(
            f"arm={point.choices['arm']} is an outside agent, and needs model=openai or model=anthropic"
        )
    return offer


def _rate_for_limit(limits: Limits, speaker: Speaker, prices: Mapping[str, Any]) -> dict[str, Any] | None:
    """A price is in a key only where it decides when a conversation ends."""
    if limits.usd is None:
        return None
    rate = find_rate([speaker.name], prices)
    if rate is None or rate.output is None:
        raise InputError(f"task.max_usd needs a price for {speaker.name}; give one in a spec's prices")
    return asdict(rate)


def _corpus_summary(cell: Cell) -> str:
    skips = f"; skipped: {describe_skips(cell.snapshot.skipped)}" if cell.snapshot.skipped else ""
    first = f" in the first of {count} snapshots" if (count := len(cell.questions.snapshots)) > 1 else ""
    return f"corpus {cell.point.choices['corpus']}: {len(cell.snapshot.corpus):,} documents{first}{skips}"

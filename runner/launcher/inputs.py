"""Loads the inputs that cells share: tasks, corpora, tokenizers, models, items and episodes."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from runner.contract import Corpus
from runner.corpora.snapshot import Snapshot, without_file
from runner.errors import InputError, NotApplicable
from runner.evaluation.catalog_sizing import with_sized_catalogs
from runner.evaluation.episodes.slices import with_slices
from runner.evaluation.episodes.timeline import EpisodeSettings, Timeline, build_timeline
from runner.evaluation.item_checks import check_items
from runner.evaluation.items import Dataset
from runner.evaluation.metric import Metric
from runner.execution.agent.agent_task import agent_task_of
from runner.execution.point import Point
from runner.execution.scorers import Scorer
from runner.execution.settings import Settings
from runner.io.code_hash import targets_in
from runner.launcher.fingerprint import code_digests
from runner.launcher.options import SLOTS
from runner.models.handle import ModelHandle
from runner.models.tokenizers.tokenizer import Tokenizer
from runner.targets import has_user_class, instantiate, is_metered, without_bytecode
from runner.tasks.task import Task, as_task

T = TypeVar("T")

# This is more than most models' whole context window.
MAX_QUERY_CHARACTERS = 1_000_000
NO_ITEMS = Dataset([], "none")
NO_CORPUS = Snapshot(Corpus([]))

# The method that each group's class must have.
_REQUIRED_METHODS = {
    "corpus": "load",
    "task": "questions",
    "tokenizer": "count",
    "model": "complete",
    "tools": "adopted",
    "metric": "score",
}
_GROUPS_WITH_A_CLASS = ("corpus", "task", "tokenizer", "retriever", "render")


class Inputs:
    """Loads each input once, however many cells use it."""

    def __init__(self, tags_memory_slices: bool = False) -> None:
        self._loaded: dict[str, Any] = {}
        # Whether to tag items with the slices that show where memory helps.
        self._tags_memory_slices = tags_memory_slices

    def _cached(self, key: object, load: Callable[[], T]) -> T:
        if repr(key) not in self._loaded:
            self._loaded[repr(key)] = load()
        loaded: T = self._loaded[repr(key)]
        return loaded

    def code(self, point: Point) -> dict[str, str]:
        optional_slots = [slot for slot in ("memory", "history", "compress") if point.config.get(slot)]
        for group in (*_GROUPS_WITH_A_CLASS, *optional_slots):
            _check_has_target(group, point.choices[group], point.config.get(group))
        return self._cached([*targets_in(point.config)], partial(code_digests, point.config))

    def task(self, point: Point) -> Task:
        return self._cached(("task", point.config["task"]), lambda: as_task(build_component("task", point)))

    def scorers(self, point: Point) -> list[Scorer]:
        return [
            self._cached(("metric", config), partial(_build_scorer, option, config))
            for option, config in point.config.get("metrics", {}).items()
        ]

    def snapshot(self, point: Point) -> Snapshot:
        snapshot: Snapshot = self._cached(
            point.config["corpus"], lambda: build_component("corpus", point).load()
        )
        task_file = Path(os.path.expanduser(str(point.value("task.path") or "")))
        if snapshot.tree and task_file.is_file() and self.task(point).loop.uses_model:
            return self._cached(
                (point.config["corpus"], task_file), lambda: without_file(snapshot, task_file)
            )
        return snapshot

    def tokenizer(self, point: Point) -> Tokenizer:
        tokenizer: Tokenizer = self._cached(
            point.config["tokenizer"], lambda: build_component("tokenizer", point)
        )
        return tokenizer

    def model_handle(self, point: Point, dataset: Dataset) -> ModelHandle | None:
        agent_task = agent_task_of(dataset)
        if point.is_oracle and agent_task and (reference := agent_task.reference_model()):
            return ModelHandle(reference, "reference")
        task_uses_model = self.task(point).loop.uses_model and bool(dataset.items)
        if not task_uses_model and not has_metered_slot(point):
            return None
        key = (point.config.get("model"), point.choices["model"])
        return self._cached(key, lambda: ModelHandle(build_component("model", point), point.choices["model"]))

    def dataset(self, point: Point, settings: Settings) -> Dataset:
        """Raises `NotApplicable` if the corpus has no such task, or `Unavailable` for a missing program."""

        def load() -> Dataset | NotApplicable:
            try:
                return self._load_dataset(point, settings)
            except NotApplicable as reason:
                return reason

        key = (point.config["corpus"], point.config["task"], settings.seed, settings.limit)
        loaded = self._cached(key, load)
        if isinstance(loaded, NotApplicable):
            raise loaded
        return loaded

    def _load_dataset(self, point: Point, settings: Settings) -> Dataset:
        task = self.task(point)
        snapshot = self.snapshot(point) if task.loop.uses_corpus else NO_CORPUS
        if snapshot.load_folder and not task.loop.uses_prices:
            raise NotApplicable("corpus=logged is the folders that logs name, so it needs task=lookups")
        dataset = task.questions(snapshot, settings.seed)
        _check_dataset(dataset, point, snapshot)
        dataset = with_sized_catalogs(dataset, snapshot, settings.seed)
        dataset = task.prepare(dataset.sample(settings.limit, settings.seed))
        if self._tags_memory_slices and task.loop.uses_corpus:
            return with_slices(dataset, snapshot)
        return dataset

    def timeline(self, point: Point, dataset: Dataset, seed: int) -> Timeline | None:
        if not point.has_class("memory") or point.is_oracle or not dataset.items:
            return None
        loop = self.task(point).loop
        if not loop.uses_corpus:
            raise NotApplicable("a conversation has no past tasks to remember; see the history group")
        if not loop.supports_memory or any(item.related or item.edit for item in dataset.items):
            raise NotApplicable("memory needs a task that ranks documents for a query")
        settings = EpisodeSettings.from_config(point.config["memory"])
        return self._cached(
            (settings, id(dataset)), lambda: build_timeline(settings, dataset, self.snapshot(point), seed)
        )


def has_metered_slot(point: Point) -> bool:
    """Returns whether any part of the arm, such as a retriever with hosted embeddings, uses the model."""
    return any(is_metered(point.config.get(slot)) for slot in SLOTS)


def build_component(group: str, point: Point) -> Any:
    """Instantiates the class of the option that the point has chosen in this group."""
    return _build(group, point.choices[group], point.config.get(group))


def _build(group: str, option: str, config: Any) -> Any:
    _check_has_target(group, option, config)
    try:
        with without_bytecode(config["_target_"]):
            component = instantiate(config)
    except (TypeError, ValueError, AttributeError, ImportError, SyntaxError, NameError) as error:
        raise InputError(f"{group}={option}: {error}") from error
    method = _REQUIRED_METHODS[group]
    if not hasattr(component, method):
        raise InputError(f"{group}={option}: {config['_target_']} has no {method}(); add that method")
    return component


def _build_scorer(option: str, config: Any) -> Scorer:
    scorer: Scorer = _build("metric", option, config)
    if not isinstance(getattr(scorer, "metric", None), Metric):
        raise InputError(
            f"metric={option}: {config['_target_']} has no definition; add `metric = Metric(...)`"
        )
    return scorer


def _check_has_target(group: str, option: str, config: Any) -> None:
    if not isinstance(config, dict) or not isinstance(config.get("_target_"), str):
        raise InputError(f"{group}={option} names no class; give it a _target_")


def _check_dataset(dataset: object, point: Point, snapshot: Snapshot) -> None:
    task = point.choices["task"]
    if not isinstance(dataset, Dataset):
        raise InputError(f"task={task}: questions() must return a Dataset, not {type(dataset).__name__}")
    if has_user_class(point.config["task"]) and not dataset.trajectories:
        try:
            check_items(dataset, snapshot.corpus)
        except InputError as error:
            raise InputError(f"task={task}: {error}") from error
    if not dataset.items:
        raise NotApplicable(f"task={task} has no items for this corpus")
    ids = set()
    for item in dataset.items:
        if item.id in ids:
            raise InputError(f"task={task}: two items have the id {item.id[:60]!r}; give each its own")
        ids.add(item.id)
        if len(item.query) > MAX_QUERY_CHARACTERS:
            raise InputError(
                f"the query of item {item.id[:60]!r} has {len(item.query):,} characters;"
                f" the limit is {MAX_QUERY_CHARACTERS:,}"
            )

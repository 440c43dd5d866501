"""What cells share: corpora, tokenizers, models, items and episodes."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from runner.contract import Corpus
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable
from runner.evaluation.catalog_sizing import with_sized_catalogs
from runner.evaluation.episodes.slices import with_slices
from runner.evaluation.episodes.timeline import EpisodeSettings, Timeline, build_timeline
from runner.evaluation.items import Dataset
from runner.execution.point import Point
from runner.execution.settings import Settings
from runner.io.code_hash import targets_in
from runner.launcher.fingerprint import code_digests
from runner.launcher.options import SLOTS
from runner.models.handle import ModelHandle
from runner.models.tokenizers.tokenizer import Tokenizer
from runner.targets import instantiate, is_metered

T = TypeVar("T")

# In characters: more than most models' whole context.
MAX_QUERY = 1_000_000

_METHODS = {
    "corpus": "load",
    "task": "questions",
    "tokenizer": "count",
    "model": "complete",
    "tools": "adopted",
}
_COMPONENTS = ("corpus", "task", "tokenizer", "retriever", "render")
NO_QUESTIONS = Dataset([], "none")
NO_CORPUS = Snapshot(Corpus([]))


class Inputs:
    """Each corpus, tokenizer and set of items is loaded once, however many cells use it."""

    def __init__(self, is_sliced: bool = False) -> None:
        self._loaded: dict[str, Any] = {}
        # Whether items get the tags that show where memory helps.
        self._is_sliced = is_sliced

    def _once(self, key: object, load: Callable[[], T]) -> T:
        if repr(key) not in self._loaded:
            self._loaded[repr(key)] = load()
        loaded: T = self._loaded[repr(key)]
        return loaded

    def code(self, point: Point) -> dict[str, str]:
        for group in (*_COMPONENTS, *(slot for slot in ("memory", "history") if point.config.get(slot))):
            config = point.config.get(group)
            if not isinstance(config, dict) or not isinstance(config.get("_target_"), str):
                raise InputError(f"{group}={point.choices[group]} names no class; give it a _target_")
        return self._once([*targets_in(point.config)], partial(code_digests, point.config))

    def snapshot(self, point: Point) -> Snapshot:
        snapshot: Snapshot = self._once(point.config["corpus"], lambda: build("corpus", point).load())
        return snapshot

    def tokenizer(self, point: Point) -> Tokenizer:
        tokenizer: Tokenizer = self._once(point.config["tokenizer"], lambda: build("tokenizer", point))
        return tokenizer

    def model_handle(self, point: Point, dataset: Dataset) -> ModelHandle | None:
        if point.is_oracle and dataset.agent_task and (reference := dataset.agent_task.reference()):
            return ModelHandle(reference, "reference")
        if not (
            dataset.agent_task
            or dataset.trajectories
            or any(is_metered(point.config.get(slot)) for slot in SLOTS)
        ):
            return None
        key = (point.config.get("model"), point.choices["model"])
        return self._once(key, lambda: ModelHandle(build("model", point), point.choices["model"]))

    def questions(self, point: Point, settings: Settings) -> tuple[Dataset, str | None]:
        """With the reason, if the corpus has no such task. `Unavailable` says what the gold needs."""

        def load() -> tuple[Dataset, str | None]:
            task = build("task", point)
            snapshot = NO_CORPUS if getattr(task, "brings_documents", False) else self.snapshot(point)
            try:
                dataset = with_sized_catalogs(
                    task.questions(snapshot, settings.seed), snapshot, settings.seed
                )
            except NotApplicable as reason:
                return NO_QUESTIONS, str(reason)
            if long := next((item for item in dataset.items if len(item.query) > MAX_QUERY), None):
                size = f"{len(long.query):,} characters; the limit is {MAX_QUERY:,}"
                raise InputError(f"the query of item {long.id[:60]!r} has {size}")
            dataset = dataset.sample(settings.limit, settings.seed)
            is_sliced = self._is_sliced and not dataset.trajectories
            return with_slices(dataset, snapshot) if is_sliced else dataset, None

        return self._once((point.config["corpus"], point.config["task"], settings.seed, settings.limit), load)

    def timeline(self, point: Point, dataset: Dataset, seed: int) -> Timeline | None:
        if not point.has_class("memory") or point.is_oracle or not dataset.items:
            return None
        if dataset.trajectories:
            raise NotApplicable("a conversation has no past tasks to remember; see the history group")
        settings = EpisodeSettings.of(point.config["memory"])
        return self._once(
            (settings, id(dataset)), lambda: build_timeline(settings, dataset, self.snapshot(point), seed)
        )


def build(group: str, point: Point) -> Any:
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

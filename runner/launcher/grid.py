"""Expands axes into points, and has Hydra compose the config of each."""

import copy
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from runner.errors import InputError, nearest, unknown
from runner.execution.point import Point, flatten
from runner.io.masking import is_secret
from runner.launcher.options import GLOB_SETTINGS, GROUPS, METRIC_FOLDER, Options, reachable, root_option
from runner.launcher.overrides import MAX_CELLS, Axis
from runner.targets import with_current_names

_ROOT = "ctxbench"
_SOURCE = "task.source"
# Reading these is half of the time that Hydra takes.
_UNUSED = [f"~hydra/{group}" for group in ("output", "help", "hydra_help", "hydra_logging", "job_logging")]
# The option in force in each group, the config, and its settings by their dotted names.
_Composed = tuple[dict[str, str], DictConfig, dict[str, Any]]
_KINDS = ((bool, "true or false"), (int | float, "a number"), (list, "a list"), (dict, "a mapping"))
# Settings that null switches off.
_NULLABLE = {"budget", "timeout.query", "timeout.cell", "corpus.sha256"}


def expand(grids: Sequence[Sequence[Axis]], options: Options) -> list[Point]:
    """The union of the grids' points. A setting applies wherever the chosen options declare it."""
    size = sum(math.prod(len(axis.values) for axis in grid) for grid in grids)
    if size > MAX_CELLS:
        raise InputError(f"the grid has {size:,} cells; the limit is {MAX_CELLS:,}")
    for axis in itertools.chain(*grids):
        _check_values(axis, options)
    drafts = []
    declared: set[str] = set()
    named = (str(v) for a in itertools.chain(*grids) if a.key in (*GROUPS, _SOURCE) for v in a.values)
    with _hydra(reachable(options, named)):
        composed: dict[str, _Composed] = {}
        for grid in grids:
            for values in itertools.product(*(axis.values for axis in grid)):
                given = list(zip(grid, values, strict=True))
                chosen = {axis.key: value for axis, value in given if axis.key in (*GROUPS, _SOURCE)}
                if repr(chosen) not in composed:
                    composed[repr(chosen)] = _compose_task(chosen, options)
                choices, base, settings = composed[repr(chosen)]
                declared |= settings.keys()
                given = [(a, v) for a, v in given if a.key in GROUPS or a.key in settings or a.adds]
                overrides = {axis.key: value for axis, value in given}
                config = _with_settings(base, settings, given)
                drafts.append((overrides, choices, config))
        for axis in itertools.chain(*grids):
            if not (axis.key in GROUPS or axis.key in declared or axis.adds or axis.optional):
                raise InputError(axis.place + _undeclared(axis.key, declared, options))
        points: dict[str, Point] = {}
        for overrides, choices, config in drafts:
            point = Point(overrides, choices, _with_metric_configs(_resolve(config, choices), options))
            points.setdefault(repr((choices, point.config)), point)
        return list(points.values())


def _check_values(axis: Axis, options: Options) -> None:
    if len(axis.values) > 1 and any(is_secret(axis.key, value) for value in axis.values):
        raise InputError(f"{axis.place}{axis.key} cannot be swept: a secret is no part of a cell's key")
    for value in axis.values if axis.key in GROUPS else ():
        if not isinstance(value, str) or value not in options[axis.key]:
            raise InputError(axis.place + unknown(axis.key, str(value), options[axis.key]))
        option = options[axis.key][value]
        # What a failed `doctor > FILE` leaves. It would run the default arm under this name.
        if axis.key == "arm" and option.body == {"defaults": []} and not option.about:
            raise InputError(f"{axis.place}{option.path} is empty")


@contextmanager
def _hydra(options: Options) -> Iterator[None]:
    # Hydra is handed the files as we read them: any encoding, and versions as typed.
    store = ConfigStore.instance()
    with initialize(version_base="1.3", config_path=None):
        before = dict(store.repo)
        try:
            store.store(_ROOT, root_option().body)
            for group, found in options.items():
                store.repo.pop(group, None)
                for name, option in found.items():
                    try:
                        store.store(name, option.body, group, option.package)
                    except OmegaConfBaseException as error:
                        raise InputError(f"{option.path}: {_first_line(error)}") from error
            yield
        finally:
            store.repo = before


def _compose_task(chosen: Mapping[str, Any], options: Options) -> _Composed:
    """A task that asks another's questions takes on that one's settings, and its default corpus."""
    choices, config, settings = _compose(chosen, options)
    if not str(settings.get("task._target_")).endswith("tasks.explore.Explore"):
        return choices, config, settings
    source = str(chosen.get(_SOURCE, settings.get(_SOURCE)))
    if source not in options["task"].keys() - {choices["task"]}:
        raise InputError(unknown(_SOURCE, source, options["task"].keys() - {choices["task"]}))
    own, (theirs, config, asked) = config.task, _compose({**chosen, "task": source}, options)
    with open_dict(config):
        config.task = OmegaConf.merge(config.task, own, {"_source_": asked.get("task._target_")})
    return theirs | {"task": choices["task"]}, config, dict(flatten(OmegaConf.to_container(config), ""))


def _compose(chosen: Mapping[str, Any], options: Options) -> _Composed:
    groups = [f"{key}='{value}'" for key, value in chosen.items() if key in GROUPS]
    try:
        config = compose(_ROOT, [*groups, *_UNUSED], return_hydra_config=True)
    except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
        message = _first_line(error)
        missing = re.search(r"Could not find '(\w+)/(.+)'", message)
        if missing and missing[1] in options:
            message = unknown(missing[1], missing[2], options[missing[1]])
        raise InputError(f"cannot compose {' '.join(groups)}: {message}") from error
    choices = {group: config.hydra.runtime.choices[group] for group in GROUPS}
    with open_dict(config):
        del config["hydra"]
    return choices, config, dict(flatten(OmegaConf.to_container(config), ""))


def _with_settings(base: DictConfig, settings: dict[str, Any], given: list[tuple[Axis, Any]]) -> DictConfig:
    config = copy.deepcopy(base)
    for axis, value in given:
        if axis.key in GROUPS:
            continue
        _check_kind(axis, value, settings.get(axis.key))
        try:
            OmegaConf.update(config, axis.key, _escaped(value), force_add=axis.adds)
        except (OmegaConfBaseException, ValueError) as error:
            raise InputError(f"{axis.place}{axis.key}: {_first_line(error)}") from error
    return config


def _check_kind(axis: Axis, value: Any, default: Any) -> None:
    if axis.key.rpartition(".")[2] in GLOB_SETTINGS or (value is None and axis.key in _NULLABLE):
        return
    for kind, description in _KINDS:
        if isinstance(default, kind):
            if not isinstance(value, kind) or isinstance(value, bool) != isinstance(default, bool):
                raise InputError(f"{axis.place}{axis.key} must be {description}, not {value!r}")
            return
    if value is None and isinstance(default, str):
        raise InputError(f"{axis.place}{axis.key} needs a value")


def _escaped(value: Any) -> Any:
    """What a user types is text, even where it holds `${`."""
    if isinstance(value, list):
        return [_escaped(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _escaped(entry) for name, entry in value.items()}
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _resolve(config: DictConfig, choices: Mapping[str, str]) -> Any:
    try:
        return with_current_names(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        group = str(error.full_key).partition(".")[0]
        raise InputError(f"{group}={choices.get(group)} needs {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {_first_line(error)}") from error


def _with_metric_configs(config: dict[str, Any], options: Options) -> dict[str, Any]:
    """Replaces the names in `metrics` by their files' contents, which puts their code in the cell's key."""
    metrics = {}
    for name in map(str, config.pop("metrics")):
        if name not in options[METRIC_FOLDER]:
            problem = unknown("metric file", name, options[METRIC_FOLDER])
            raise InputError(f"metrics: {problem}; each entry names a file conf/{METRIC_FOLDER}/NAME.yaml")
        metrics[name] = options[METRIC_FOLDER][name].body
    return config | {"metrics": metrics} if metrics else config


def _undeclared(key: str, declared: set[str], options: Options) -> str:
    group, _, setting = key.partition(".")
    owners = [name for name, option in options.get(group, {}).items() if setting in option.body]
    if owners:
        return f"{key} is a setting of {group}={' or '.join(owners)}, which this run does not use"
    valid = {name for name in declared if not name.endswith("_")} | set(GROUPS)
    return f"unknown setting {key!r}; did you mean {nearest(key, valid)!r}?"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

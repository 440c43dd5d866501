"""Expands the axes of an experiment's grids into points."""

import itertools
import math
from collections.abc import Container, Iterator, Sequence
from typing import Any

from runner.errors import InputError, nearest, unknown
from runner.execution.point import Point
from runner.io.masking import is_secret
from runner.launcher.composition import (
    OPTION_KEYS,
    Composition,
    apply_settings,
    compose_options,
    hydra_session,
    resolve_config,
)
from runner.launcher.options import GROUPS, METRIC_FOLDER, Options, reachable_options
from runner.launcher.overrides import MAX_CELLS, Axis


def expand(grids: Sequence[Sequence[Axis]], options: Options) -> list[Point]:
    """Returns the distinct points of all grids. A setting applies only where a chosen option declares it."""
    size = sum(math.prod(len(axis.values) for axis in grid) for grid in grids)
    if size > MAX_CELLS:
        raise InputError(f"the grid has {size:,} cells and the limit is {MAX_CELLS:,}; sweep fewer values")
    axes = list(itertools.chain(*grids))
    for axis in axes:
        _check_values(axis, options)
    option_names = [str(value) for axis in axes if axis.key in OPTION_KEYS for value in axis.values]

    with hydra_session(reachable_options(options, option_names)) as composer:
        compositions: dict[str, Composition] = {}
        declared: set[str] = set()
        unresolved = []
        for assignments in _combinations(grids):
            chosen = {axis.key: value for axis, value in assignments if axis.key in OPTION_KEYS}
            if repr(chosen) not in compositions:
                compositions[repr(chosen)] = compose_options(composer, chosen, options)
            composition = compositions[repr(chosen)]
            declared.update(composition.settings)
            applicable = [
                (axis, value) for axis, value in assignments if _applies(axis, composition.settings)
            ]
            overrides = {axis.key: value for axis, value in applicable}
            unresolved.append((overrides, composition.choices, apply_settings(composition, applicable)))

        for axis in axes:
            if not _applies(axis, declared) and not axis.optional:
                raise InputError(axis.place + _undeclared_message(axis.key, declared, options))

        points: dict[str, Point] = {}
        for overrides, choices, config in unresolved:
            resolved = _with_metric_configs(resolve_config(config, choices), options)
            points.setdefault(repr((choices, resolved)), Point(overrides, choices, resolved))
        return list(points.values())


def _combinations(grids: Sequence[Sequence[Axis]]) -> Iterator[list[tuple[Axis, Any]]]:
    """Yields every way to assign one value to each axis of a grid."""
    for grid in grids:
        for values in itertools.product(*(axis.values for axis in grid)):
            yield list(zip(grid, values, strict=True))


def _applies(axis: Axis, declared: Container[str]) -> bool:
    return axis.key in GROUPS or axis.key in declared or axis.adds


def _check_values(axis: Axis, options: Options) -> None:
    if len(axis.values) > 1 and any(is_secret(axis.key, value) for value in axis.values):
        raise InputError(
            f"{axis.place}{axis.key} cannot be swept, because secrets are left out of a cell's key;"
            " give one value"
        )
    if axis.key not in GROUPS:
        return
    for value in axis.values:
        if not isinstance(value, str) or value not in options[axis.key]:
            raise InputError(axis.place + unknown(axis.key, str(value), options[axis.key]))
        option = options[axis.key][value]
        # A failed `doctor > FILE` leaves an empty file, which would run the default arm under this name.
        if axis.key == "arm" and option.body == {"defaults": []} and not option.about:
            raise InputError(f"{axis.place}{option.path} is empty; describe the arm in it")


def _with_metric_configs(config: dict[str, Any], options: Options) -> dict[str, Any]:
    """Replaces the names in `metrics` with their files' contents, so that their code is in the key."""
    metrics = {}
    for name in map(str, config.pop("metrics")):
        if name not in options[METRIC_FOLDER]:
            problem = unknown("metric file", name, options[METRIC_FOLDER])
            raise InputError(f"metrics: {problem}; each entry names a file conf/{METRIC_FOLDER}/NAME.yaml")
        metrics[name] = options[METRIC_FOLDER][name].body
    if metrics:
        config["metrics"] = metrics
    return config


def _undeclared_message(key: str, declared: set[str], options: Options) -> str:
    group, _, setting = key.partition(".")
    owners = [name for name, option in options.get(group, {}).items() if setting in option.body]
    if owners:
        return f"{key} is a setting of {group}={' or '.join(owners)}, which this run does not use"
    valid = {name for name in declared if not name.endswith("_")} | set(GROUPS)
    return f"unknown setting {key!r}; did you mean {nearest(key, valid)!r}?"

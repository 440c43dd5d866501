"""A spec, with any overrides from the command line, as an experiment."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from runner.errors import InputError, unknown
from runner.io.yaml_file import Trail, YamlFile
from runner.launcher.experiment import Experiment, Required
from runner.launcher.options import GROUPS, Options
from runner.launcher.overrides import Axis, parse_overrides
from runner.launcher.spec_file import find_spec, read_spec_file

_BASELINE = "baseline."
_PATH_SETTINGS = ("path", "url", "topics")


def read_spec(name: str, overrides: Sequence[str], options: Options) -> Experiment:
    file = read_spec_file(find_spec(name))
    spec = file.value
    given = parse_overrides([text for text in overrides if not text.startswith(_BASELINE)], True, options)
    baseline = [text.removeprefix(_BASELINE) for text in overrides if text.startswith(_BASELINE)]
    return Experiment(
        grids=[_overridden(grid, given) for grid in _grids(file, options)],
        baseline=parse_overrides(baseline, False, options)
        or list(_axes(file, ("baseline",), spec.get("baseline", {}), options, swept=False)),
        spec_file=file,
        require=[
            Required(
                arm, [wanted] if isinstance(wanted, str) else wanted, f"{file.place(('require', arm))}: "
            )
            for arm, wanted in spec.get("require", {}).items()
        ],
        question=spec.get("question"),
        spec=file.path.stem,
        prices=spec.get("prices", {}),
    )


def _grids(file: YamlFile, options: Options) -> Iterator[list[Axis]]:
    spec = file.value
    fixed = list(_axes(file, ("set",), spec.get("set", {}), options, swept=False))
    if "trials" in spec:
        fixed.append(Axis("trials", [spec["trials"]], place=f"{file.place(('trials',))}: "))
    is_union = isinstance(spec["grid"], list)
    for number, grid in enumerate(spec["grid"] if is_union else [spec["grid"]]):
        swept = _axes(file, ("grid", number) if is_union else ("grid",), grid, options, swept=True)
        axes: dict[str, Axis] = {}
        for axis in (*swept, *fixed):
            if axes.setdefault(axis.key, axis) is not axis:
                raise InputError(f"{axis.place}{axis.key} is given twice; keep it in the grid or in set")
        yield list(axes.values())


def _axes(
    file: YamlFile, trail: Trail, node: Any, options: Options, swept: bool, prefix: str = ""
) -> Iterator[Axis]:
    for name, value in node.items():
        here, key = (*trail, name), prefix + name
        if isinstance(value, dict):
            yield from _axes(file, here, value, options, swept, f"{key}.")
            continue
        adds, key = key.startswith("+"), key.lstrip("+")
        values = value if swept and isinstance(value, list) else [value]
        if not values:
            raise file.error(here, f"{key} has no values")
        for number, entry in enumerate(values if key in GROUPS else ()):
            if isinstance(entry, list):
                raise file.error(here, f"{key} takes one option here; several belong in the grid")
            if str(entry) not in options[key]:
                raise file.error((*here, number), unknown(key, str(entry), options[key]))
        if key.rpartition(".")[2] in _PATH_SETTINGS:
            values = [_beside(file, entry) for entry in values]
        yield Axis(key, values, adds, f"{file.place(here)}: ")


def _beside(file: YamlFile, path: Any) -> Any:
    """A relative path starts at the spec's folder or, if nothing is there, at the working folder."""
    beside = os.path.normpath(os.path.join(file.path.parent, str(path)))
    return beside if isinstance(path, str) and path and os.path.exists(beside) else path


def _overridden(grid: Sequence[Axis], given: Sequence[Axis]) -> list[Axis]:
    keys = {axis.key for axis in given}
    # The spec's settings for one option may mean nothing to the option that replaces it.
    kept = {axis.key: replace(axis, optional=axis.key.partition(".")[0] in keys) for axis in grid}
    return list((kept | {axis.key: axis for axis in given}).values())

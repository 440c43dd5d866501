"""Pairs each candidate with its baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

from runner.errors import InputError, unknown
from runner.execution.point import Point
from runner.launcher.experiment import Experiment, Required
from runner.launcher.labels import is_arm_setting
from runner.launcher.options import SLOTS
from runner.store.run_record import CellNames, Comparison


def pair_up(experiment: Experiment, points: Sequence[Point], names: Sequence[CellNames]) -> list[Comparison]:
    wanted = _named_baseline(experiment, points) if experiment.baseline else _first_values(points)
    baselines = [n for n, point in enumerate(points) if _matches(point, wanted)]
    if not baselines:
        place = experiment.baseline[0].place
        raise InputError(f"{place}no cell of the grid has all of the baseline's settings")

    def closest(candidate: int) -> int:
        # One in another setting is still named, so that the verdict can say why it will not do.
        own = {key: value for key, value in points[candidate].overrides.items() if is_arm_setting(key)}
        return max(
            baselines,
            key=lambda n: (
                names[n].setting == names[candidate].setting,
                sum(points[n].has(key) and points[n].value(key) == value for key, value in own.items()),
            ),
        )

    return [
        Comparison(n, closest(n))
        for n, point in enumerate(points)
        if n not in baselines and not point.is_oracle
    ]


def _first_values(points: Sequence[Point]) -> dict[str, Any]:
    keys = {key for point in points for key in point.overrides if is_arm_setting(key)}
    return {key: points[0].value(key) for key in keys if points[0].has(key)}


def _named_baseline(experiment: Experiment, points: Sequence[Point]) -> dict[str, Any]:
    for axis in experiment.baseline:
        if not any(point.has(axis.key) for point in points):
            raise InputError(axis.place + unknown("baseline key", axis.key, ("arm", *SLOTS)))
        if not is_arm_setting(axis.key):
            raise InputError(
                f"{axis.place}a baseline is an arm, or a slot such as render, and {axis.key!r} is neither;"
                " arms are compared only where all other settings match"
            )
        used = [point.value(axis.key) for point in points if point.has(axis.key)]
        if axis.values[0] not in used:
            cause = unknown(f"baseline {axis.key}", str(axis.values[0]), set(map(str, used)))
            raise InputError(f"{axis.place}the baseline is not in the grid: {cause}")
    return {axis.key: axis.values[0] for axis in experiment.baseline}


def _matches(point: Point, wanted: Mapping[str, Any]) -> bool:
    return all(point.has(key) and point.value(key) == value for key, value in wanted.items())


def required_points(
    required: Required, comparisons: Sequence[Comparison], points: Sequence[Point], names: Sequence[CellNames]
) -> list[int]:
    known = {
        n: (points[n].choices["arm"], names[n].arm_label, names[n].name)
        for n in (c.candidate for c in comparisons)
    }
    matching = [n for n, spellings in known.items() if required.candidate in spellings]
    if not matching:
        if any(required.candidate == point.choices["arm"] for point in points):
            role = "is the baseline or the ceiling, and gets no verdict"
            raise InputError(f"{required.place}require: {required.candidate} {role}")
        valid = {spelling for spellings in known.values() for spelling in spellings}
        raise InputError(f"{required.place}require: {unknown('candidate', required.candidate, valid)}")
    return matching

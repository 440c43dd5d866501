"""Pairs each candidate with its baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

from runner.errors import InputError, unknown
from runner.execution.point import Point
from runner.launcher.experiment import Experiment, Requirement
from runner.launcher.labels import is_arm_setting
from runner.launcher.options import SLOTS
from runner.store.run_record import CellNames, Comparison


def pair_with_baselines(
    experiment: Experiment, points: Sequence[Point], names: Sequence[CellNames]
) -> list[Comparison]:
    settings = _named_baseline(experiment, points) if experiment.baseline else _default_baseline(points)
    baselines = [number for number, point in enumerate(points) if _matches(point, settings)]
    if not baselines:
        place = experiment.baseline[0].place
        raise InputError(f"{place}no cell of the grid has all of the baseline's settings; add one that does")
    return [
        Comparison(number, _closest_baseline(number, baselines, points, names))
        for number, point in enumerate(points)
        if number not in baselines and not point.is_oracle
    ]


def _closest_baseline(
    candidate: int, baselines: Sequence[int], points: Sequence[Point], names: Sequence[CellNames]
) -> int:
    """Prefers a baseline in the candidate's setting, then the one that shares the most arm settings.

    A baseline in another setting is still returned, so that the verdict can say why they are not comparable.
    """
    arm_settings = {key: value for key, value in points[candidate].overrides.items() if is_arm_setting(key)}

    def similarity(baseline: int) -> tuple[bool, int]:
        point = points[baseline]
        shared = [key for key, value in arm_settings.items() if point.has(key) and point.value(key) == value]
        return names[baseline].setting == names[candidate].setting, len(shared)

    return max(baselines, key=similarity)


def _default_baseline(points: Sequence[Point]) -> dict[str, Any]:
    """Returns the first point's value for each arm setting that any point overrides."""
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


def _matches(point: Point, settings: Mapping[str, Any]) -> bool:
    return all(point.has(key) and point.value(key) == value for key, value in settings.items())


def required_points(
    requirement: Requirement,
    comparisons: Sequence[Comparison],
    points: Sequence[Point],
    names: Sequence[CellNames],
) -> list[int]:
    """Returns the numbers of the candidates that an entry of a spec's `require` refers to."""
    wanted = requirement.candidate
    names_by_candidate = {}
    for comparison in comparisons:
        number = comparison.candidate
        names_by_candidate[number] = (
            points[number].choices["arm"],
            names[number].arm_label,
            names[number].name,
        )
    matches = [number for number, spellings in names_by_candidate.items() if wanted in spellings]
    if matches:
        return matches
    if any(point.choices["arm"] == wanted for point in points):
        raise InputError(
            f"{requirement.place}require: {wanted} is the baseline or the oracle, so it gets no verdict;"
            " name a candidate"
        )
    valid = {name for spellings in names_by_candidate.values() for name in spellings}
    raise InputError(f"{requirement.place}require: {unknown('candidate', wanted, valid)}")

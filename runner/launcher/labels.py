"""Names for the points of a grid. They hold no secret and no absolute path, so they can be published."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from runner.execution.point import Point
from runner.execution.settings import OPERATIONAL
from runner.io.masking import MASK, Masker, is_secret
from runner.io.text import storable
from runner.launcher.options import GLOB_SETTINGS, SLOTS
from runner.store.run_record import CellNames

# Settings that an option file may change without any override showing it.
_ALWAYS_COMPARED = ("corpus", "task", "tokenizer", "cache", "model", "k", "budget", "limit", "seed")


def is_arm_setting(key: str) -> bool:
    return key.partition(".")[0] in ("arm", *SLOTS)


def name_points(points: Sequence[Point]) -> list[CellNames]:
    given = dict.fromkeys(
        key for point in points for key in point.overrides if key not in (*OPERATIONAL, "arm")
    )
    of_arm = [key for key in given if is_arm_setting(key)]
    others = [key for key in given | dict.fromkeys(_ALWAYS_COMPARED) if key not in of_arm]
    paths = {v for point in points for key in given if _is_absolute(v := point.value(key))}
    mask = Masker([point.config for point in points])

    def pairs(values: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
        return [f"{key}={_shown(key, values[key], paths, mask)}" for key in keys if key in values]

    resolved = [{key: point.value(key) for key in others if point.has(key)} for point in points]
    of_arm = _varying(of_arm, [point.overrides for point in points])
    others = _varying(others, resolved)
    return [
        CellNames(
            {
                key: _shown(key, value, paths, mask)
                for key, value in point.overrides.items()
                if key not in OPERATIONAL
            },
            " ".join([point.choices["arm"], *pairs(point.overrides, list(given))]),
            " ".join([point.choices["arm"], *pairs(point.overrides, of_arm)]),
            " ".join(pairs(values, others)),
        )
        for point, values in zip(points, resolved, strict=True)
    ]


def _varying(keys: Sequence[str], values: Sequence[Mapping[str, Any]]) -> list[str]:
    return [key for key in keys if len({repr(found.get(key, ...)) for found in values}) > 1]


def _is_absolute(value: Any) -> bool:
    return isinstance(value, str) and len(value) > 1 and os.path.isabs(value.removeprefix("file://"))


def _shown(key: str, value: Any, paths: set[str], mask: Masker) -> str:
    """A value as it is written on the command line."""
    if isinstance(value, list):
        return f"[{','.join(_shown(key, entry, paths, mask) for entry in value)}]"
    if isinstance(value, dict):
        return (
            "{" + ",".join(f"{name}:{_shown(str(name), v, paths, mask)}" for name, v in value.items()) + "}"
        )
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if is_secret(key, value):
        return MASK
    if key.endswith(tuple(GLOB_SETTINGS)):
        return storable(str(value))
    return storable(
        mask.mask_with_digest(_shortest_ending(value, paths) if _is_absolute(value) else str(value))
    )


def _shortest_ending(path: str, paths: set[str]) -> str:
    steps = path.rstrip("/").split("/")
    others = [other.rstrip("/").split("/") for other in paths - {path}]
    kept = next((n for n in range(1, len(steps)) if all(other[-n:] != steps[-n:] for other in others)), 1)
    return "/".join(["...", *steps[-kept:]])

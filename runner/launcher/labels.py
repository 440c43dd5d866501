"""Names the points of a grid. Names contain no secrets or absolute paths, so they can be published."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from runner.execution.point import Point
from runner.execution.settings import OPERATIONAL
from runner.io.masking import MASK, Masker, is_secret
from runner.io.text import storable
from runner.launcher.options import GLOB_SETTINGS, SLOTS
from runner.store.run_record import CellNames

# An option file can change these without an override, so they are always checked for differences.
_ALWAYS_COMPARED = ("corpus", "task", "tokenizer", "cache", "model", "k", "budget", "limit", "seed")


def is_arm_setting(key: str) -> bool:
    return key.partition(".")[0] in ("arm", *SLOTS)


def name_points(points: Sequence[Point]) -> list[CellNames]:
    all_keys = dict.fromkeys(key for point in points for key in point.overrides)
    override_keys = [key for key in all_keys if key not in (*OPERATIONAL, "arm")]
    arm_keys = [key for key in override_keys if is_arm_setting(key)]
    setting_keys = [key for key in dict.fromkeys([*override_keys, *_ALWAYS_COMPARED]) if key not in arm_keys]
    point_settings = [{key: point.value(key) for key in setting_keys if point.has(key)} for point in points]
    varying_arm_keys = _varying_keys(arm_keys, [point.overrides for point in points])
    varying_setting_keys = _varying_keys(setting_keys, point_settings)

    formatter = _ValueFormatter(points, override_keys)
    names = []
    for point, settings in zip(points, point_settings, strict=True):
        arm = point.choices["arm"]
        overrides = {
            key: formatter.format(key, value)
            for key, value in point.overrides.items()
            if key not in OPERATIONAL
        }
        names.append(
            CellNames(
                overrides=overrides,
                label=" ".join([arm, *formatter.assignments(point.overrides, override_keys)]),
                arm_label=" ".join([arm, *formatter.assignments(point.overrides, varying_arm_keys)]),
                setting=" ".join(formatter.assignments(settings, varying_setting_keys)),
            )
        )
    return names


def _varying_keys(keys: Sequence[str], point_values: Sequence[Mapping[str, Any]]) -> list[str]:
    """Returns the keys whose value differs between points. A missing key differs from every value."""
    return [key for key in keys if len({repr(values.get(key, ...)) for values in point_values}) > 1]


def _is_absolute_path(value: Any) -> bool:
    return isinstance(value, str) and len(value) > 1 and os.path.isabs(value.removeprefix("file://"))


class _ValueFormatter:
    """Formats values as on the command line, with secrets masked and absolute paths shortened."""

    def __init__(self, points: Sequence[Point], keys: Sequence[str]) -> None:
        values = [point.value(key) for point in points for key in keys]
        self._paths: set[str] = {value for value in values if _is_absolute_path(value)}
        self._mask = Masker([point.config for point in points])

    def assignments(self, values: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
        return [f"{key}={self.format(key, values[key])}" for key in keys if key in values]

    def format(self, key: str, value: Any) -> str:
        if isinstance(value, list):
            return "[" + ",".join(self.format(key, entry) for entry in value) + "]"
        if isinstance(value, dict):
            entries = [f"{name}:{self.format(str(name), entry)}" for name, entry in value.items()]
            return "{" + ",".join(entries) + "}"
        if value is None:
            return "null"
        if isinstance(value, bool):
            return str(value).lower()
        if is_secret(key, value):
            return MASK
        if key.endswith(tuple(GLOB_SETTINGS)):
            return storable(str(value))
        text = self._shorten_path(value) if _is_absolute_path(value) else str(value)
        return storable(self._mask.mask_with_digest(text))

    def _shorten_path(self, path: str) -> str:
        """Keeps the fewest last components that tell this path from the grid's other paths."""
        parts = path.rstrip("/").split("/")
        others = [other.rstrip("/").split("/") for other in self._paths - {path}]
        for length in range(1, len(parts)):
            if all(other[-length:] != parts[-length:] for other in others):
                return "/".join(["...", *parts[-length:]])
        return f".../{parts[-1]}"

"""Names for the points of a grid."""

from collections.abc import Mapping, Sequence
from typing import Any

from runner.errors import without_credentials
from runner.planning.fingerprint import is_secret
from runner.planning.grid import Point
from runner.planning.settings import OPERATIONAL
from runner.reading.text import storable


def spelled(value: Any) -> str:
    """A value as it is written on the command line."""
    if isinstance(value, list):
        return f"[{','.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{k}:{shown(str(k), v)}" for k, v in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return storable(without_credentials(str(value)))


def shown(key: str, value: Any) -> str:
    return "(secret)" if isinstance(value, str) and is_secret(key) else spelled(value)


def shown_overrides(point: Point) -> dict[str, str]:
    return {key: shown(key, value) for key, value in point.overrides.items() if key not in OPERATIONAL}


def label(arm: str, overrides: Mapping[str, str]) -> str:
    return " ".join([arm, *(f"{key}={value}" for key, value in overrides.items() if key != "arm")])


def shared_overrides(all_overrides: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Those that every point has, which a table need state only once."""
    first, *rest = all_overrides
    return {key: value for key, value in first.items() if all(other.get(key) == value for other in rest)}

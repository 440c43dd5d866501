"""Has our own adapters check their settings, and outside tools give their versions, before any cell runs."""

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from runner.contract import Identity
from runner.errors import InputError
from runner.evaluation.episodes.timeline import EPISODE_SETTINGS
from runner.execution.point import Point
from runner.io.masking import Masker
from runner.io.worker_process import WorkerProcess
from runner.launcher.options import is_outside

_SECONDS = 150
_OF_THE_RUNNER = {"memory": EPISODE_SETTINGS, "history": ("metered",)}

# By the `repr` of a retriever's config: its tool's identity, or why the tool is unavailable.
Tools = dict[str, Identity | str]


def check_adapter_settings(points: Sequence[Point]) -> Tools:
    """A user's class is left to its own cell: building it twice might cost minutes, or start a server."""
    checked = {
        repr(point.config.get(slot)): (slot, point)
        for point in points
        for slot in ("retriever", "render", "memory", "history")
        if _is_checked(slot, point)
    }
    tools: Tools = {}
    if not checked:
        return tools
    with tempfile.TemporaryDirectory() as scratch:
        process = WorkerProcess(Path(scratch, "log"), 0, threading.Event())
        try:
            for key, (slot, point) in checked.items():
                config = {
                    n: v for n, v in point.config[slot].items() if n not in _OF_THE_RUNNER.get(slot, ())
                }
                response = process.call("build", (config,), _SECONDS)
                if response.outcome == "error":
                    raise InputError(_complaint(slot, point, response.value.partition(": ")[2]))
                if response.outcome not in ("ok", "unavailable"):
                    raise InputError(
                        f"{slot}={point.choices[slot]}: {response.value or 'it hung when asked its version'}"
                    )
                if response.value is not None:
                    tools[key] = (
                        Masker(point.config)(response.value)
                        if response.outcome == "unavailable"
                        else response.value
                    )
        finally:
            process.kill()
    return tools


def _is_checked(slot: str, point: Point) -> bool:
    config = point.config.get(slot)
    if not isinstance(config, dict) or not str(config.get("_target_")).startswith("runner.adapters."):
        return False
    return is_outside(config) or any(key.startswith(f"{slot}.") for key in point.overrides)


def _complaint(slot: str, point: Point, cause: str) -> str:
    if is_outside(point.config[slot]):
        return f"{slot}={point.choices[slot]}: {cause}"
    # The adapters' messages start with the setting's name.
    return f"{slot}.{cause}" if cause.split()[0] in point.config[slot] else f"{slot}: {cause}"

"""Has our own adapters check their settings before any cell runs."""

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from runner.errors import InputError
from runner.launch.process import Process
from runner.planning.grid import Point

_SECONDS = 120


def check_adapter_settings(points: Sequence[Point]) -> None:
    """A user's class is left to its own cell: building it twice might cost minutes, or start a server."""
    changed = {
        repr(point.config[slot]): (key, point.config[slot])
        for point in points
        for key in point.overrides
        if "." in key
        and (slot := key.partition(".")[0]) in ("retriever", "render")
        and str(point.config[slot].get("_target_")).startswith("runner.adapters.")
    }
    if not changed:
        return
    with tempfile.TemporaryDirectory() as scratch:
        process = Process(Path(scratch, "log"), 0, threading.Event())
        try:
            for key, config in changed.values():
                response = process.call("build", (config,), _SECONDS)
                if response.outcome == "error":
                    slot, cause = key.partition(".")[0], response.value.partition(": ")[2]
                    # The adapters' messages start with the setting's name.
                    raise InputError(f"{slot}.{cause}" if cause.split()[0] in config else f"{slot}: {cause}")
        finally:
            process.kill()

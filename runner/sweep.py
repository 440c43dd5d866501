"""A whole run: launch the planned cells, and record which they were."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.launch.local import Progress, launch
from runner.planning.labels import label, shown_overrides
from runner.planning.plan import Cell
from runner.store.cells import StoredCell
from runner.store.runs import write_run


def run_sweep(cells: Sequence[Cell], outputs: Path, progress: Progress) -> dict[str, Any]:
    try:
        outputs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {outputs} as the output folder: {error.strerror}") from error
    launched = launch(cells, outputs, progress)
    pins = [_pin(cell, stored, reused) for cell, (stored, reused) in zip(cells, launched, strict=True)]
    return write_run({"ctxbench": version("ctxbench"), "cells": pins}, outputs)


def _pin(cell: Cell, stored: StoredCell, reused: bool) -> dict[str, Any]:
    """Labels live here and not in the cell, which other runs may know by other names."""
    overrides = shown_overrides(cell.point)
    return {
        "cell": stored.id,
        "manifest_sha256": stored.manifest["sha256"],
        "reused": reused,
        "label": label(cell.point.choices["arm"], overrides),
        "name": cell.name,
        "trial": cell.trial,
        "choices": dict(cell.point.choices),
        "overrides": overrides,
    }

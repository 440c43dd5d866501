"""A whole run: plan an experiment, launch its cells, and record which they were."""

import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.execution.cell import Cell
from runner.io.provenance import source_versions
from runner.launcher.comparisons import Comparison, pair_up, required_points
from runner.launcher.cost_estimate import check_run_code, spending_cap
from runner.launcher.experiment import Experiment
from runner.launcher.grid import expand
from runner.launcher.labels import name_points
from runner.launcher.options import Options
from runner.launcher.plan import plan
from runner.launcher.preflight import check_adapter_settings
from runner.launcher.scheduler import Progress, launch
from runner.models.metering.cap import Cap
from runner.store.cells import StoredCell, find_reusable
from runner.store.pruning import in_use
from runner.store.runs import write_run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweep:
    experiment: Experiment
    cells: Sequence[Cell]
    comparisons: Sequence[Comparison]
    # Each entry is a point, and the verdicts that it may get.
    require: Sequence[dict[str, Any]]


def plan_sweep(experiment: Experiment, options: Options) -> Sweep:
    try:
        points = expand(experiment.grids, options)
        names = name_points(points)
        comparisons = pair_up(experiment, points, names)
        require = [
            {"point": point, "verdicts": list(required.verdicts)}
            for required in experiment.require
            for point in required_points(required, comparisons, points, names)
        ]
        cells = plan(points, names, check_adapter_settings(points), experiment.prices)
        return Sweep(experiment, cells, comparisons, require)
    except InputError as error:
        # An error about a setting starts with its name, which leads back to the spec's line.
        key = re.split(r"[ :=]", str(error))[0]
        place = next((axis.place for grid in experiment.grids for axis in grid if axis.key == key), "")
        raise InputError(f"{place}{error}") from error


def to_be_paid(cells: Sequence[Cell], outputs: Path) -> list[Cell]:
    paid = {cell.key: cell for cell in cells if cell.model_handle and cell.model_handle.is_paid}
    return [cell for cell in paid.values() if cell.settings.force or not find_reusable(cell.key, outputs)]


def run_sweep(sweep: Sweep, outputs: Path, progress: Progress) -> dict[str, Any]:
    check_run_code(sweep.cells)
    cap = spending_cap(to_be_paid(sweep.cells, outputs), sweep.experiment.prices)
    try:
        outputs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {outputs} as the output folder: {error.strerror}") from error
    with in_use(outputs):
        return _run(sweep, outputs, progress, cap)


def _run(sweep: Sweep, outputs: Path, progress: Progress, cap: Cap) -> dict[str, Any]:
    experiment, source = sweep.experiment, source_versions(outputs)
    launched = launch(sweep.cells, outputs, progress, cap)
    if cap.spent.tokens:
        log.info("this command spent %s, counting any request without usage at its worst case", cap)
    record = {
        "ctxbench": version("ctxbench"),
        "source": source,
        "spec": experiment.spec,
        "question": experiment.question,
        "rules": asdict(experiment.rules),
        "prices": experiment.prices,
        "comparisons": [asdict(comparison) for comparison in sweep.comparisons],
        "require": sweep.require,
        "cells": [_pin(cell, *outcome) for cell, outcome in zip(sweep.cells, launched, strict=True)],
    }
    return write_run(record, outputs)


def _pin(cell: Cell, stored: StoredCell, reused: bool) -> dict[str, Any]:
    """Names live here and not in the cell, which other runs may know by other names."""
    return {
        "cell": stored.id,
        "manifest_sha256": stored.manifest["sha256"],
        "reused": reused,
        "point": cell.number,
        "trial": cell.trial,
        "name": cell.names.name,
        **asdict(cell.names),
        "choices": dict(cell.point.choices),
    }

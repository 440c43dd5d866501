"""Reuses finished cells, and runs the rest on a cluster or locally, `jobs` at a time."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Protocol

from runner.execution.cell import Cell
from runner.execution.shared_indexes import SharedIndex, shared_indexes
from runner.launcher.run_cell import run_cell
from runner.models.metering.cap import Cap
from runner.store.cells import StoredCell, find_reusable


class Progress(Protocol):
    def started(self, cell: Cell) -> None: ...

    def advanced(self, cell: Cell) -> None: ...

    def finished(self, cell: Cell, stored: StoredCell, reused: bool) -> None: ...


def launch(
    cells: Sequence[Cell], outputs: Path, progress: Progress, cap: Cap | None = None
) -> list[tuple[StoredCell, bool]]:
    """Returns each cell's stored result, and whether it was reused."""
    stored_by_key: dict[str, StoredCell] = {}
    # Cells with different labels can have the same key. Only the first of them is run.
    pending: dict[str, Cell] = {}
    for cell in cells:
        reusable = None if cell.settings.force else find_reusable(cell.key, outputs)
        if reusable:
            stored_by_key[cell.key] = reusable
            progress.finished(cell, reusable, reused=True)
        else:
            pending.setdefault(cell.key, cell)

    def on_finished(cell: Cell, stored: StoredCell) -> None:
        stored_by_key[cell.key] = stored
        progress.finished(cell, stored, reused=False)

    (outputs / "work").mkdir(parents=True, exist_ok=True)
    if cluster := cells[0].settings.cluster:
        from runner.launcher.cluster.dispatch import dispatch

        for cell, stored in dispatch(list(pending.values()), cluster, outputs, progress.started):
            on_finished(cell, stored)
    local_cells = [cell for key, cell in pending.items() if key not in stored_by_key]
    _run_locally(local_cells, outputs, progress, cap, on_finished)

    for cell in cells:
        is_duplicate = cell.key in pending and pending[cell.key] is not cell
        if is_duplicate:
            progress.finished(cell, stored_by_key[cell.key], reused=True)
    return [(stored_by_key[cell.key], pending.get(cell.key) is not cell) for cell in cells]


def _run_locally(
    cells: list[Cell],
    outputs: Path,
    progress: Progress,
    cap: Cap | None,
    on_finished: Callable[[Cell, StoredCell], None],
) -> None:
    requested_jobs = min((cell.settings.jobs for cell in cells), default=1)
    jobs = max(1, min(requested_jobs, len(cells)))
    contended = jobs > 1
    cancel = threading.Event()

    def run(cell: Cell, index: SharedIndex | None) -> None:
        progress.started(cell)
        advance = partial(progress.advanced, cell)
        on_finished(cell, run_cell(cell, outputs, contended, cancel, advance, cap, index))

    # Threads are enough, since they only wait and score. Each arm runs in its own process.
    with shared_indexes(cells, outputs / "work") as indexes, ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(run, cell, indexes.get(cell)) for cell in _rotate_arms(cells)]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            cancel.set()
            pool.shutdown(cancel_futures=True)
            raise


def _rotate_arms(cells: list[Cell]) -> list[Cell]:
    """With a live model, starts each trial and seed with a different arm, so that none always goes first."""
    if not any(cell.model_handle and cell.model_handle.is_paid for cell in cells):
        return cells
    ordered = []
    for trial, group in groupby(cells, lambda cell: cell.trial):
        trial_cells = list(group)
        start = (trial - 1 + trial_cells[0].settings.seed) % len(trial_cells)
        ordered += trial_cells[start:] + trial_cells[:start]
    return ordered

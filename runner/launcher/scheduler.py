"""The launcher: reuses finished cells, and runs the rest on a cluster or here, `jobs` at a time."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Protocol

from runner.execution.cell import Cell
from runner.execution.shared_indexes import shared_indexes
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
    """For each cell, what is stored for it and whether that was reused."""
    stored: dict[str, StoredCell] = {}
    # Two labels can name one key; it is measured once.
    pending: dict[str, Cell] = {}
    for cell in cells:
        if not cell.settings.force and (found := find_reusable(cell.key, outputs)):
            stored[cell.key] = found
            progress.finished(cell, found, reused=True)
        else:
            pending.setdefault(cell.key, cell)

    def finished(cell: Cell, found: StoredCell) -> None:
        stored[cell.key] = found
        progress.finished(cell, found, reused=False)

    (outputs / "work").mkdir(parents=True, exist_ok=True)
    if cluster := cells[0].settings.cluster:
        from runner.launcher.cluster.dispatch import dispatch

        for done in dispatch([*pending.values()], cluster, outputs, progress.started):
            finished(*done)
    _run_here([cell for key, cell in pending.items() if key not in stored], outputs, progress, cap, finished)
    for cell in cells:
        if pending.get(cell.key, cell) is not cell:
            progress.finished(cell, stored[cell.key], reused=True)
    return [(stored[cell.key], pending.get(cell.key) is not cell) for cell in cells]


def _run_here(
    cells: list[Cell],
    outputs: Path,
    progress: Progress,
    cap: Cap | None,
    finished: Callable[[Cell, StoredCell], None],
) -> None:
    jobs = max(1, min([len(cells), *(cell.settings.jobs for cell in cells)]))
    cancel = threading.Event()

    def run(cell: Cell) -> None:
        progress.started(cell)
        finished(
            cell,
            run_cell(
                cell, outputs, jobs > 1, cancel, partial(progress.advanced, cell), cap, indexes.get(cell)
            ),
        )

    # Threads only wait and score; each arm has a process of its own.
    with shared_indexes(cells, outputs / "work") as indexes, ThreadPoolExecutor(jobs) as pool:
        try:
            for future in as_completed([pool.submit(run, cell) for cell in _rotated(cells)]):
                future.result()
        except BaseException:
            cancel.set()
            pool.shutdown(cancel_futures=True)
            raise


def _rotated(cells: list[Cell]) -> list[Cell]:
    """With a live model, each trial and seed starts with another arm, so that none always goes first."""
    if not any(cell.model_handle and cell.model_handle.is_paid for cell in cells):
        return cells
    ordered = []
    for trial, group in groupby(cells, lambda cell: cell.trial):
        found = list(group)
        start = (trial - 1 + found[0].settings.seed) % len(found)
        ordered += found[start:] + found[:start]
    return ordered

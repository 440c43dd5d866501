"""Progress on standard error: bars in a terminal, plain lines in a log."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from runner.execution.cell import Cell
from runner.report.escaping import for_terminal
from runner.store.cells import LOG, StoredCell

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 15


class SweepProgress:
    def __init__(self, total: int, bars: Progress | None) -> None:
        self._total, self._bars = total, bars
        self._finished = 0
        self._tasks: dict[Cell, TaskID] = {}
        self._answered: Counter[Cell] = Counter()
        self._last_line = time.monotonic()

    def started(self, cell: Cell) -> None:
        if self._bars:
            self._tasks[cell] = self._bars.add_task(
                for_terminal(cell_name(cell)), total=len(cell.dataset.items)
            )
        else:
            self._line(f"{cell_name(cell)}: started, {len(cell.dataset.items):,} items")

    def advanced(self, cell: Cell) -> None:
        self._answered[cell] += 1
        if self._bars:
            self._bars.advance(self._tasks[cell])
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._line(f"{cell_name(cell)}: {self._answered[cell]:,} of {len(cell.dataset.items):,} items")

    def finished(self, cell: Cell, stored: StoredCell, reused: bool) -> None:
        if self._bars and cell in self._tasks:
            self._bars.remove_task(self._tasks.pop(cell))
        self._finished += 1
        manifest = stored.manifest
        if stored.status != "ok":
            outcome = f"{stored.status}: {manifest.reason}"
        else:
            outcome = "reused" if reused else f"done in {(manifest.costs['wall_ms'] or 0) / 1000:.1f} s"
        if (stored.status == "failed" or manifest.first_problem) and LOG in manifest.files:
            outcome += f" (see {stored.folder / LOG})"
        self._line(f"[{self._finished}/{self._total}] {cell_name(cell)}: {outcome}")

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        log.info("%s", text)


def cell_name(cell: Cell) -> str:
    return cell.names.name + (f" (trial {cell.trial})" if cell.settings.trials > 1 else "")


@contextmanager
def shown_progress(total: int) -> Iterator[SweepProgress]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    # Few redraws, since they share the machine with the arm that is being timed.
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)
    with bars if console.is_interactive else nullcontext():
        yield SweepProgress(total, bars if console.is_interactive else None)

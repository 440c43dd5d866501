"""Shows progress on standard error, as bars in a terminal and as plain lines otherwise."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from runner.execution.cell import Cell
from runner.report.escaping import for_terminal
from runner.store.cells import LOG, StoredCell

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 15


class SweepProgress:
    def __init__(self, total: int, bars: "Progress | None") -> None:
        self._total = total
        self._bars = bars
        self._finished_count = 0
        self._tasks: dict[Cell, TaskID] = {}
        self._answered: Counter[Cell] = Counter()
        self._last_logged_at = time.monotonic()

    def started(self, cell: Cell) -> None:
        if self._bars:
            self._tasks[cell] = self._bars.add_task(
                for_terminal(cell_name(cell)), total=len(cell.dataset.items)
            )
        else:
            count = len(cell.dataset.items)
            self._log_line(f"{cell_name(cell)}: started, {count:,} item{'' if count == 1 else 's'}")

    def advanced(self, cell: Cell) -> None:
        self._answered[cell] += 1
        if self._bars:
            self._bars.advance(self._tasks[cell])
        elif time.monotonic() - self._last_logged_at > _SECONDS_BETWEEN_LINES:
            self._log_line(
                f"{cell_name(cell)}: {self._answered[cell]:,} of {len(cell.dataset.items):,} items"
            )

    def finished(self, cell: Cell, stored: StoredCell, reused: bool) -> None:
        if self._bars and cell in self._tasks:
            self._bars.remove_task(self._tasks.pop(cell))
        self._finished_count += 1
        manifest = stored.manifest
        if stored.status != "ok":
            outcome = f"{stored.status}: {manifest.reason}"
        elif reused:
            outcome = "reused"
        else:
            outcome = f"done in {(manifest.costs['wall_ms'] or 0) / 1000:.1f} s"
        if (stored.status == "failed" or manifest.first_problem) and LOG in manifest.files:
            outcome += f" (see {stored.folder / LOG})"
        self._log_line(f"[{self._finished_count}/{self._total}] {cell_name(cell)}: {outcome}")

    def _log_line(self, text: str) -> None:
        self._last_logged_at = time.monotonic()
        log.info("%s", text)


def cell_name(cell: Cell) -> str:
    name = cell.names.name
    if not cell.loop.uses_corpus and "arm" not in cell.point.overrides:
        # A replay searches nothing, so the default arm's name would only confuse.
        name = name.partition(" ")[2] or cell.point.choices["task"]
    return f"{name} (trial {cell.trial})" if cell.settings.trials > 1 else name


@contextmanager
def show_progress(total: int) -> Iterator[SweepProgress]:
    bars = _terminal_bars() if sys.stderr.isatty() else None
    with bars or nullcontext():
        yield SweepProgress(total, bars)


def _terminal_bars() -> "Progress | None":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_interactive:
        return None
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    # Redraw rarely, since drawing shares the machine with the arm that is being timed.
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)

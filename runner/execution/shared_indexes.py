"""Indexes that the warm cells of one sweep share. Each loads a copy, and reports the one build's cost."""

import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from runner.execution.cell import Cell
from runner.io.digests import value_digest
from runner.targets import is_metered

Costs = Mapping[str, float]


@dataclass
class SharedIndex:
    folder: Path
    _costs: Costs | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def copy_to(self, folder: Path, build: Callable[[Path], Costs]) -> tuple[Costs, bool]:
        """The build's costs, and whether an earlier cell made it."""
        with self._lock:
            is_earlier = self._costs is not None
            if self._costs is None:
                self._costs = build(self.folder)
        shutil.copytree(self.folder, folder, symlinks=True)
        return self._costs, is_earlier


def _key(cell: Cell) -> str | None:
    # What an index asks of a model belongs in its cell's ledger.
    if not cell.settings.warm or is_metered(cell.config["retriever"]):
        return None
    return value_digest([repr(cell.config["retriever"]), cell.snapshot.digest, cell.trial])


@contextmanager
def shared_indexes(cells: Sequence[Cell], work: Path) -> Iterator[Mapping[Cell, SharedIndex]]:
    keys = {cell: key for cell in cells if (key := _key(cell))}
    with tempfile.TemporaryDirectory(dir=work, ignore_cleanup_errors=True) as folder:
        made = {
            key: SharedIndex(Path(folder, key)) for key, users in Counter(keys.values()).items() if users > 1
        }
        yield {cell: made[key] for cell, key in keys.items() if key in made}

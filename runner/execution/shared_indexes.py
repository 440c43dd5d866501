"""Lets the warm cells of a sweep share one index. Each loads a copy and reports the same build cost."""

import shutil
import tempfile
import threading
from collections import defaultdict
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
        """Copies the index, building it if needed. Returns the build's costs, and whether it existed."""
        with self._lock:
            was_built = self._costs is not None
            if self._costs is None:
                self._costs = build(self.folder)
        shutil.copytree(self.folder, folder, symlinks=True)
        return self._costs, was_built


def _index_key(cell: Cell) -> str | None:
    """Returns None if the cell must build its own index."""
    # The model requests of a metered build must be in the ledger of each cell.
    if not cell.settings.warm or is_metered(cell.config["retriever"]):
        return None
    return value_digest([repr(cell.config["retriever"]), cell.snapshot.digest, cell.trial])


@contextmanager
def shared_indexes(cells: Sequence[Cell], work: Path) -> Iterator[Mapping[Cell, SharedIndex]]:
    """Yields the shared index of each cell that needs the same index as another cell."""
    cells_by_key = defaultdict(list)
    for cell in cells:
        key = _index_key(cell)
        if key:
            cells_by_key[key].append(cell)
    with tempfile.TemporaryDirectory(dir=work, ignore_cleanup_errors=True) as folder:
        indexes: dict[Cell, SharedIndex] = {}
        for key, sharing_cells in cells_by_key.items():
            if len(sharing_cells) > 1:
                indexes.update(dict.fromkeys(sharing_cells, SharedIndex(Path(folder, key))))
        yield indexes

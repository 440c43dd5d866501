"""What an output folder can do without, and the lock that keeps a sweep's cells from being taken for that."""

import fcntl
import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from runner.errors import InputError
from runner.store.cells import MANIFEST
from runner.store.manifest import Manifest
from runner.store.runs import read_run, run_ids
from runner.store.sealed import Damaged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PruneCandidate:
    kind: str
    path: Path
    about: str

    @property
    def size(self) -> int:
        return sum(path.lstat().st_size for path in (self.path, *self.path.rglob("*")) if not path.is_dir())


@contextmanager
def in_use(outputs: Path, is_alone: bool = False) -> Iterator[None]:
    """Sweeps share the folder. Pruning needs it alone."""
    folder = os.open(outputs, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB if is_alone else fcntl.LOCK_SH)
        except BlockingIOError as error:
            raise InputError(f"a sweep is writing to {outputs}; prune once it has ended") from error
        except OSError:
            # Some network folders have no such locks, which must stop neither.
            if is_alone:
                log.warning("%s cannot be locked, so make sure that no sweep is writing to it", outputs)
        yield
    finally:
        os.close(folder)


def prune_candidates(outputs: Path, keep: int, days: float) -> list[PruneCandidate]:
    """Runs that are older than both the newest few and that many days, and all that no other run needs."""
    ids, since = run_ids(outputs), f"{datetime.now(UTC) - timedelta(days):%Y%m%d-%H%M%S-%f}"
    old = [run for run in ids[: max(0, len(ids) - keep)] if run < since]
    try:
        pinned = {pin.cell for run in set(ids) - set(old) for pin in read_run(run, outputs).cells}
    except Damaged as error:
        raise InputError(
            f"cannot tell which cells a kept run needs; restore or remove it: {error}"
        ) from error
    cells = (folder for folder in sorted(outputs.glob("cells/[!.]*")) if folder.name not in pinned)
    parts = sorted([*outputs.glob("work/[!.]*"), *outputs.glob("runs/.*.part")])
    return [
        *(PruneCandidate("run", outputs / "runs" / f"{run}.json", _about_run(run, outputs)) for run in old),
        *(PruneCandidate("cell", folder, _about_cell(folder)) for folder in cells if folder.is_dir()),
        *(PruneCandidate("scratch", path, "left by a sweep that was killed") for path in parts),
    ]


def _about_run(run: str, outputs: Path) -> str:
    with suppress(Damaged):
        record = read_run(run, outputs)
        return str(record.spec or "; ".join(pin.name for pin in record.cells))[:80]
    return "damaged"


def _about_cell(folder: Path) -> str:
    with suppress(Damaged):
        manifest = Manifest.read(folder / MANIFEST)
        paid = f", made with {manifest.model_name}" if manifest.simulated is False else ""
        return f"{manifest.status}, {manifest.items:,} items{paid}"
    return "damaged"


def remove(found: Sequence[PruneCandidate], outputs: Path) -> None:
    """Runs go first, and a cell leaves `cells/` whole, so that the store verifies wherever this stops."""
    (outputs / "work").mkdir(exist_ok=True)
    for path in (each.path for each in found):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path.rename(outputs / "work" / secrets.token_hex(8)))
        else:
            path.unlink()

"""Finds and deletes unneeded runs and cells. A lock protects the cells of a sweep that is running."""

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
from runner.store.agent_files import FOLDER, UNFINISHED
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
def lock_outputs(outputs: Path, exclusive: bool = False) -> Iterator[None]:
    """Locks the output folder. Sweeps share the lock, and pruning takes it exclusively with `is_alone`."""
    operation = (fcntl.LOCK_EX | fcntl.LOCK_NB) if exclusive else fcntl.LOCK_SH
    descriptor = os.open(outputs, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, operation)
        except BlockingIOError as error:
            raise InputError(f"a sweep is writing to {outputs}; prune once it has ended") from error
        except OSError:
            # Some network file systems have no locks. That must not stop a sweep or pruning.
            if exclusive:
                log.warning("%s cannot be locked, so make sure that no sweep is writing to it", outputs)
        yield
    finally:
        os.close(descriptor)


def prune_candidates(outputs: Path, keep: int, days: float) -> list[PruneCandidate]:
    """Returns old runs, the cells that no kept run pins, and leftover scratch files.

    A run is kept if it is among the newest `keep`, or is less than `days` old.
    """
    runs = run_ids(outputs)
    # A run's id starts with its time, so it can be compared with this string.
    cutoff = f"{datetime.now(UTC) - timedelta(days):%Y%m%d-%H%M%S-%f}"
    old_runs = [run for run in runs[: max(0, len(runs) - keep)] if run < cutoff]
    kept_runs = set(runs) - set(old_runs)
    try:
        pinned = {pin.cell for run in kept_runs for pin in read_run(run, outputs).cells}
    except Damaged as error:
        raise InputError(
            f"cannot tell which cells a kept run needs; restore or remove it: {error}"
        ) from error

    candidates = []
    for run in old_runs:
        candidates.append(
            PruneCandidate("run", outputs / "runs" / f"{run}.json", _describe_run(run, outputs))
        )
    for folder in sorted(outputs.glob("cells/[!.]*")):
        if folder.name not in pinned and folder.is_dir():
            candidates.append(PruneCandidate("cell", folder, _describe_cell(folder)))
    for folder in sorted(outputs.glob(f"{FOLDER}/[!.]*")):
        if folder.name not in pinned and not folder.name.endswith(UNFINISHED):
            candidates.append(PruneCandidate("logs", folder, "an outside agent's logs and patches"))
    for path in sorted([*outputs.glob("work/[!.]*"), *outputs.glob("runs/.*.part")]):
        candidates.append(PruneCandidate("scratch", path, "left by a sweep that was killed"))
    return candidates


def _describe_run(run: str, outputs: Path) -> str:
    with suppress(Damaged):
        record = read_run(run, outputs)
        return str(record.spec or "; ".join(pin.name for pin in record.cells))[:80]
    return "damaged"


def _describe_cell(folder: Path) -> str:
    with suppress(Damaged):
        manifest = Manifest.read(folder / MANIFEST)
        model_note = f", made with {manifest.model_name}" if manifest.simulated is False else ""
        return f"{manifest.status}, {manifest.items:,} items{model_note}"
    return "damaged"


def remove(candidates: Sequence[PruneCandidate], outputs: Path) -> None:
    """Deletes runs first, and moves each cell out before deleting it, so an interruption damages nothing."""
    (outputs / "work").mkdir(exist_ok=True)
    for candidate in candidates:
        path = candidate.path
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path.rename(outputs / "work" / secrets.token_hex(8)))
        else:
            path.unlink()

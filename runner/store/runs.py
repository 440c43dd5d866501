"""Writes, finds and reads run records, and opens the cells that they pin."""

import re
import secrets
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from runner.errors import InputError, unknown
from runner.io.folders import atomic_write
from runner.store.cells import MANIFEST, StoredCell, open_cell
from runner.store.run_record import PinnedCell, RunRecord
from runner.store.sealed import Damaged, encode, seal

_RUN_ID = re.compile(r"\d{8}-\d{6}-\d{6}-[0-9a-f]{4}")


def new_run_id(now: datetime) -> str:
    # Ids sort by time. The random suffix prevents a collision between machines that share a folder.
    return f"{now:%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}"


def write_run(run: RunRecord, outputs: Path) -> None:
    with atomic_write(outputs / "runs" / f"{run.run}.json") as temporary_path:
        temporary_path.write_bytes(encode(seal(run.to_json())))


def run_ids(outputs: Path) -> list[str]:
    """Returns the ids of all runs, oldest first."""
    return sorted(path.stem for path in outputs.glob("runs/*.json") if _RUN_ID.fullmatch(path.stem))


def runs_mentioning(digests: Collection[str], outputs: Path) -> Iterator[str]:
    """Yields, oldest first, the runs whose record holds any of the digests. It parses none, so is quick."""
    needles = [digest.encode() for digest in digests]
    for run_id in run_ids(outputs) if needles else ():
        try:
            data = (outputs / "runs" / f"{run_id}.json").read_bytes()
        except OSError:
            continue
        if any(needle in data for needle in needles):
            yield run_id


def choose_runs(name: str | None, outputs: Path) -> list[str]:
    """`name` is `latest` (the default), `all`, a run's id, or a unique prefix or suffix of one."""
    ids = run_ids(outputs)
    if not ids:
        raise InputError(f"no runs in {outputs}; make one with: ctxbench -m arm=grep,graph")
    if name in (None, "latest"):
        return ids[-1:]
    if name == "all":
        return ids
    assert name is not None
    matches = [run for run in ids if run.startswith(name) or run.endswith(name)]
    if not matches:
        raise InputError(unknown("run", name, ids))
    if len(matches) > 1:
        raise InputError(
            f"{len(matches)} runs match {name!r}; give a full id, such as the newest, {matches[-1]}"
        )
    return matches


def read_run(run_id: str, outputs: Path) -> RunRecord:
    path = outputs / "runs" / f"{run_id}.json"
    run = RunRecord.read(path)
    if run.run != run_id:
        raise Damaged(f"{path}: it is the record of run {run.run}")
    return run


def open_pinned(pin: PinnedCell, outputs: Path) -> StoredCell:
    cell = open_cell(outputs / "cells" / pin.cell)
    if cell.manifest.sha256 != pin.manifest_sha256:
        raise Damaged(f"{cell.folder / MANIFEST}: not the manifest that its run recorded")
    return cell

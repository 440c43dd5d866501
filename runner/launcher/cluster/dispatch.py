"""Sends each Dask worker one cell at a time, and sends a cell again if its worker dies."""

import json
import logging
import os
import pickle
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from runner.errors import InputError, one_line
from runner.execution.cell import Cell
from runner.execution.settings import Cluster
from runner.launcher.cluster.connection import dask_client
from runner.launcher.cluster.dask_task import run_on_worker
from runner.launcher.cluster.serialization import CellSerializer, RemoteJob
from runner.store.cells import MANIFEST, StoredCell, open_cell, publish
from runner.store.sealed import Damaged

log = logging.getLogger(__name__)

_MAX_ATTEMPTS = 3
_POLL_SECONDS = 0.1
# The time limit for fetching a finished cell, since its worker may die first.
_FETCH_SECONDS = 120


def dispatch(
    cells: Sequence[Cell], cluster: Cluster, outputs: Path, on_started: Callable[[Cell], None]
) -> Iterator[tuple[Cell, StoredCell]]:
    """Yields each cell as it finishes. Cells that cannot be sent are skipped, and the caller runs them."""
    serializer = CellSerializer()
    digests_by_cell = {}
    for cell in cells:
        if cell.unavailable or cell.not_applicable:
            continue
        if cell.model_handle and cell.model_handle.is_paid:
            log.info("%s: runs here, where the API key and the spending cap are", cell.names.name)
            continue
        try:
            digests_by_cell[cell] = serializer.pack(cell)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            log.warning("%s: runs here, since it cannot be sent (%s)", cell.names.name, one_line(error))
    if digests_by_cell:
        with dask_client(cluster, len(digests_by_cell)) as client:
            yield from _Dispatcher(client, serializer, digests_by_cell, outputs).run(cluster.wait, on_started)


class _Dispatcher:
    def __init__(
        self,
        client: Any,
        serializer: CellSerializer,
        digests_by_cell: Mapping[Cell, list[str]],
        outputs: Path,
    ) -> None:
        self._client = client
        self._serializer = serializer
        self._digests_by_cell = digests_by_cell
        self._outputs = outputs
        self._waiting = deque(digests_by_cell)
        # Each busy worker's cell and future.
        self._running: dict[str, tuple[Cell, Any]] = {}
        # The future of each payload that a worker already has, by worker and digest.
        self._uploaded: dict[tuple[str, str], Any] = {}
        # The reason why each refused worker cannot be used.
        self._refused: dict[str, str] = {}
        self._lost_attempts: Counter[Cell] = Counter()

    def run(
        self, wait_seconds: float, on_started: Callable[[Cell], None]
    ) -> Iterator[tuple[Cell, StoredCell]]:
        last_had_worker = time.monotonic()
        started = set()
        while self._waiting or self._running:
            workers = self._list_workers()
            yield from self._collect_finished(workers)
            usable = [worker for worker in workers if worker not in self._refused]
            idle = [worker for worker in usable if worker not in self._running]
            for worker in idle[: len(self._waiting)]:
                cell = self._waiting.popleft()
                if cell not in started:
                    started.add(cell)
                    on_started(cell)
                self._submit(cell, worker)
            if self._waiting and workers and not usable:
                raise InputError(f"every worker was refused: {self._refused[workers[0]]}")
            if usable:
                last_had_worker = time.monotonic()
            if time.monotonic() - last_had_worker > wait_seconds:
                raise OSError(
                    f"the cluster had no worker for {wait_seconds:g} s (launcher.wait);"
                    " finished cells are kept"
                )
            time.sleep(_POLL_SECONDS)

    def _list_workers(self) -> list[str]:
        try:
            return sorted(self._client.nthreads())
        except Exception as error:  # Dask's errors share no base class.
            raise OSError(f"the scheduler is gone ({one_line(error)}); finished cells are kept") from error

    def _submit(self, cell: Cell, worker: str) -> None:
        digests = self._digests_by_cell[cell]
        # Workers may share a machine or differ in speed, and more may join, so timings are not comparable.
        job = RemoteJob(digests, cell.fingerprint.to_json(), contended=True, cwd=os.getcwd())
        try:
            payloads = [self._upload(digest, worker) for digest in digests]
            future = self._client.submit(run_on_worker, asdict(job), *payloads, pure=False, workers=[worker])
            self._running[worker] = (cell, future)
        except Exception as error:
            self._retry_or_give_up(cell, worker, one_line(error))

    def _upload(self, digest: str, worker: str) -> Any:
        """Sends the payload unless the worker already has it, and returns its future."""
        if (worker, digest) not in self._uploaded:
            payload = self._serializer.payloads[digest]
            (future,) = self._client.scatter([payload], hash=False, direct=False, workers=[worker])
            self._uploaded[worker, digest] = future
        return self._uploaded[worker, digest]

    def _collect_finished(self, workers: Sequence[str]) -> Iterator[tuple[Cell, StoredCell]]:
        for worker, (cell, future) in list(self._running.items()):
            if worker in workers and not future.done():
                continue
            del self._running[worker]
            outcome: dict[str, Any]
            outcome = _fetch_outcome(future) if worker in workers else {"lost": "it left the cluster"}
            future.cancel()
            if "refused" in outcome:
                log.warning("refusing worker %s: %s", worker, outcome["refused"])
                self._refused[worker] = outcome["refused"]
                self._waiting.appendleft(cell)
            elif "lost" in outcome:
                self._retry_or_give_up(cell, worker, outcome["lost"])
            else:
                try:
                    stored = _store_cell(cell, outcome["files"], self._outputs)
                except Damaged:
                    self._retry_or_give_up(cell, worker, "its cell came back damaged")
                else:
                    yield cell, stored

    def _retry_or_give_up(self, cell: Cell, worker: str, cause: str) -> None:
        self._lost_attempts[cell] += 1
        self._uploaded = {
            (owner, digest): future for (owner, digest), future in self._uploaded.items() if owner != worker
        }
        if self._lost_attempts[cell] >= _MAX_ATTEMPTS:
            raise OSError(
                f"{cell.names.name} was lost {_MAX_ATTEMPTS} times ({cause}); finished cells are kept"
            )
        log.warning("%s: lost on %s (%s), and sent again", cell.names.name, worker, cause)
        self._waiting.append(cell)


def _fetch_outcome(future: Any) -> dict[str, Any]:
    try:
        return dict(future.result(_FETCH_SECONDS))
    except Exception as error:
        return {"lost": f"{type(error).__name__}: {one_line(error)}"}


def _store_cell(cell: Cell, files: Mapping[str, bytes], outputs: Path) -> StoredCell:
    """Verifies the files that a worker returned, and publishes them in the local store."""
    with tempfile.TemporaryDirectory(dir=outputs / "work", ignore_cleanup_errors=True) as work:
        cell_id = json.loads(files[MANIFEST])["cell"]
        stage = Path(work, Path(cell_id).name)
        stage.mkdir()
        for name, data in files.items():
            (stage / Path(name).name).write_bytes(data)
        manifest = open_cell(stage).manifest
        if manifest.key != cell.key:
            raise Damaged(f"{stage}: its key is not that of the cell that was sent")
        (stage / MANIFEST).unlink()
        return publish(manifest, stage, outputs)

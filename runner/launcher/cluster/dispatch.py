"""Gives each worker one cell at a time, and another worker the cell of one that dies."""

import json
import logging
import os
import pickle
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from runner.errors import InputError, one_line
from runner.execution.cell import Cell
from runner.execution.settings import Cluster
from runner.launcher.cluster.connection import connected
from runner.launcher.cluster.dask_task import run_on_worker
from runner.launcher.cluster.serialization import CellSerializer, RemoteJob
from runner.store.cells import MANIFEST, StoredCell, open_cell, publish
from runner.store.sealed import Damaged

log = logging.getLogger(__name__)

_ATTEMPTS, _POLL_SECONDS = 3, 0.1
# For a finished cell, whose worker may die before it is fetched.
_FETCH_SECONDS = 120


def dispatch(
    cells: Sequence[Cell], cluster: Cluster, outputs: Path, started: Callable[[Cell], None]
) -> Iterator[tuple[Cell, StoredCell]]:
    """Each cell as it comes back. One that cannot be sent is left out, for the launcher to run itself."""
    payloads, orders = CellSerializer(), {}
    for cell in (cell for cell in cells if not (cell.unavailable or cell.not_applicable)):
        if cell.model_handle and cell.model_handle.is_paid:
            log.info("%s: runs here, where the key and the spending cap are", cell.names.name)
            continue
        try:
            orders[cell] = payloads.pack(cell)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            log.warning("%s: runs here, since it cannot be sent (%s)", cell.names.name, one_line(error))
    if orders:
        with connected(cluster, len(orders)) as client:
            yield from _Dispatcher(client, payloads, orders, outputs).run(cluster.wait, started)


class _Dispatcher:
    def __init__(
        self, client: Any, payloads: CellSerializer, orders: Mapping[Cell, list[str]], outputs: Path
    ) -> None:
        self._client, self._serializer, self._orders, self._outputs = client, payloads, orders, outputs
        self._waiting = deque(orders)
        self._running: dict[str, tuple[Cell, Any]] = {}
        self._sent: dict[tuple[str, str], Any] = {}
        self._refused: dict[str, str] = {}
        self._losses: Counter[Cell] = Counter()

    def run(self, wait: float, started: Callable[[Cell], None]) -> Iterator[tuple[Cell, StoredCell]]:
        busy, begun = time.monotonic(), set()
        while self._waiting or self._running:
            present = self._workers()
            yield from self._collect(present)
            usable = [worker for worker in present if worker not in self._refused]
            for worker in [worker for worker in usable if worker not in self._running][: len(self._waiting)]:
                if (cell := self._waiting.popleft()) not in begun:
                    begun.add(cell)
                    started(cell)
                self._send(cell, worker)
            if self._waiting and present and not usable:
                raise InputError(f"every worker was refused: {self._refused[present[0]]}")
            busy = time.monotonic() if usable else busy
            if time.monotonic() - busy > wait:
                raise OSError(
                    f"the cluster had no worker for {wait:g} s (launcher.wait); finished cells are kept"
                )
            time.sleep(_POLL_SECONDS)

    def _workers(self) -> list[str]:
        try:
            return sorted(self._client.nthreads())
        except Exception as error:  # Dask's errors share no base class.
            raise OSError(f"the scheduler is gone ({one_line(error)}); finished cells are kept") from error

    def _send(self, cell: Cell, worker: str) -> None:
        digests, place = self._orders[cell], {"workers": [worker]}
        # Workers may share a machine or differ in speed, and more may join, so no two times compare.
        job = RemoteJob(digests, cell.fingerprint.to_json(), contended=True, cwd=os.getcwd())
        try:
            for digest in (digest for digest in digests if (worker, digest) not in self._sent):
                data = [self._serializer.data[digest]]
                (self._sent[worker, digest],) = self._client.scatter(data, hash=False, direct=False, **place)
            payloads = [self._sent[worker, digest] for digest in digests]
            self._running[worker] = (
                cell,
                self._client.submit(run_on_worker, asdict(job), *payloads, pure=False, **place),
            )
        except Exception as error:
            self._lose(cell, worker, one_line(error))

    def _collect(self, present: Sequence[str]) -> Iterator[tuple[Cell, StoredCell]]:
        for worker, (cell, future) in list(self._running.items()):
            if worker in present and not future.done():
                continue
            del self._running[worker]
            outcome: dict[str, Any]
            try:
                outcome = (
                    future.result(_FETCH_SECONDS) if worker in present else {"lost": "it left the cluster"}
                )
            except Exception as error:
                outcome = {"lost": f"{type(error).__name__}: {one_line(error)}"}
            future.cancel()
            if "refused" in outcome:
                log.warning("refusing worker %s: %s", worker, outcome["refused"])
                self._refused[worker] = outcome["refused"]
                self._waiting.appendleft(cell)
                continue
            stored = None
            with suppress(Damaged):
                stored = _store(cell, outcome["files"], self._outputs) if "files" in outcome else None
            if stored:
                yield cell, stored
            else:
                self._lose(cell, worker, outcome.get("lost", "its cell came back damaged"))

    def _lose(self, cell: Cell, worker: str, cause: str) -> None:
        self._losses[cell] += 1
        self._sent = {key: future for key, future in self._sent.items() if key[0] != worker}
        if self._losses[cell] >= _ATTEMPTS:
            raise OSError(f"{cell.names.name} was lost {_ATTEMPTS} times ({cause}); finished cells are kept")
        log.warning("%s: lost on %s (%s), and sent again", cell.names.name, worker, cause)
        self._waiting.append(cell)


def _store(cell: Cell, files: Mapping[str, bytes], outputs: Path) -> StoredCell:
    with tempfile.TemporaryDirectory(dir=outputs / "work", ignore_cleanup_errors=True) as work:
        stage = Path(work, Path(json.loads(files[MANIFEST])["cell"]).name)
        stage.mkdir()
        for name, data in files.items():
            (stage / Path(name).name).write_bytes(data)
        manifest = open_cell(stage).manifest
        if manifest.key != cell.key:
            raise Damaged(f"{stage}: it is another cell")
        (stage / MANIFEST).unlink()
        return publish(manifest, stage, outputs)

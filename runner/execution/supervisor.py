"""An arm's life in one cell: built cold or warm, called within time limits, replaced if it dies."""

import math
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.contract import Document, Overhead, Refused, Unavailable
from runner.errors import CallFailed, Cancelled, CellFailed
from runner.execution.cell import Cell
from runner.execution.resource_usage import ResourceUsage
from runner.execution.shared_indexes import SharedIndex
from runner.io.masking import Masker
from runner.io.scratch import folder_size, make_scratch_folder
from runner.io.worker_process import WorkerProcess, WorkerResponse
from runner.models.metering.meter import Meter
from runner.models.metering.prompts import output_tokens

# An arm that dies or hangs this often in a row will not recover, and each restart costs an index.
MAX_CRASHES_IN_A_ROW = 5
_CLOSE_SECONDS = 10


class WorkerSupervisor:
    def __init__(
        self, cell: Cell, scratch: Path, log: Path, cancel: threading.Event, shared: SharedIndex | None = None
    ) -> None:
        self._shared = shared
        self._cell, self._log, self._cancel = cell, log, cancel
        self._folder, self._spool = scratch / "index", scratch / "answers"
        self._ahead: deque[WorkerResponse] = deque()
        self._deadline = time.monotonic() + (cell.settings.cell_timeout or math.inf)
        self._query_timeout = cell.settings.query_timeout or math.inf
        self._retriever = None if cell.point.is_oracle else cell.config["retriever"]
        self._has_index = self._retriever is not None and cell.loop.uses_corpus
        self._process: WorkerProcess | None = None
        self._crashes = 0
        self._snapshot = cell.snapshot
        # The retriever's optional methods.
        self.methods: list[str] = []
        self.mask = Masker(cell.config)
        self._outside: Path | None = None
        self._resources = ResourceUsage()
        self.costs, self.notes = self._resources.costs, self._resources.notes
        self.meter: Meter | None = None
        self._item: str | None = None
        # Conversations may run side by side, but the arm answers one call at a time.
        self._lock = threading.RLock()
        # What a new process must be told again, and how many there have been.
        self._replayed_on_restart: list[tuple[str, tuple[Any, ...]]] = []
        self.starts = 0

    @property
    def overhead(self) -> Overhead | None:
        return self._resources.overhead

    def open(self) -> None:
        self._spawn()
        if not self._has_index:
            return
        shared = self._shared if "load" in self.methods and not self._outside else None
        if shared:
            self._take(shared)
        else:
            self.costs["index_ms"] = self._index(self._folder)
        sizes = self.overhead.footprint.values() if self.overhead else [folder_size(self._folder)]
        self.costs["index_bytes"] = sum(sizes)
        if len(self._cell.dataset.snapshots) > 1 and "update" not in self.methods:
            self.notes.append(f"{self._cell.point.choices['retriever']}: built anew after each change")
        if not self._cell.settings.warm:
            return
        if "load" in self.methods:
            if not shared:
                self.close()
                self._spawn()
            self.costs["load_ms"] = self._call_or_fail_cell("load", self._folder).elapsed_ms
        else:
            self.notes.append("the retriever has no load(), so it was warmed up in the process that indexed")

    def _take(self, shared: SharedIndex) -> None:
        def build(folder: Path) -> dict[str, float]:
            index_ms = self._index(folder)
            self.close()
            self._spawn()
            return self.costs | {"index_ms": index_ms}

        costs, is_earlier = shared.copy_to(self._folder, build)
        self.costs.update(costs)
        self.notes.extend(["warm cells of one sweep share an index, and report its one build"] * is_earlier)

    def revive(self) -> None:
        if self._process is None:
            self._restart()

    @contextmanager
    def on_behalf_of(self, item: str | None) -> Iterator[None]:
        """What the arm asks of the model meanwhile is charged to this item."""
        with self._lock:
            self._item = item
            try:
                yield
            finally:
                self._item = None

    def check(self) -> None:
        if self._cancel.is_set():
            raise Cancelled
        if time.monotonic() >= self._deadline:
            raise CellFailed(f"the cell took over {self._cell.settings.cell_timeout:g} s (timeout.cell)")

    def _serve(self, method: str, given: Any) -> tuple[bool, Any]:
        if method == "count":
            return True, output_tokens(given, self._cell.tokenizer.count)
        if self.meter is None:
            return False, "no model is asked in this command"
        account = self.meter.account(self._item)
        try:
            return True, account.embed(given) if method == "embed" else account.extract(given)
        except Refused as refusal:
            return False, self.mask(str(refusal))

    def close(self) -> None:
        if self._process is not None:
            self._resources.read_memory(self._process)
            if self._outside and self._has_index:
                self._resources.read_overhead(self._process)
            self._resources.read_caveats(self._process, self._cell.point.choices["retriever"], self.mask)
            if self._process.call("close", (), _CLOSE_SECONDS).outcome != "ok":
                self.notes.append("the retriever's close() failed or hung")
        self.kill()

    def discard(self) -> None:
        self.kill()
        if self._outside:
            shutil.rmtree(self._outside, ignore_errors=True)

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._resources.add("cpu_ms", self._process.cpu_ms)
            self._process = None

    def _spawn(self) -> None:
        # Each trial has its own hash seed, so that trials expose an arm that depends on set order.
        self._process = WorkerProcess(self._log, self._cell.trial, self._cancel)
        self._process.serve = self._serve
        self.starts += 1
        # A history reaches the arm event by event, and never before its time.
        documents = list(map(document_row, self._snapshot.corpus)) if self._cell.loop.uses_corpus else []
        will_change = self._cell.dataset.changes_corpus
        started = self._call_or_fail_cell(
            "start", documents, self._retriever, self._cell.config["render"], will_change
        )
        self.costs.setdefault("startup_ms", started.elapsed_ms)
        self.methods = started.value
        self._process.samples_during_calls = "outside" in self.methods
        if self._process.samples_during_calls and not self._outside:
            self._outside = make_scratch_folder()
            self._folder = self._outside / "tool"
        if any(slots := (self._cell.memory, self._cell.history)):
            self.methods += self._call_or_fail_cell("equip", *slots, self._folder).value

    def _index(self, folder: Path) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        elapsed_ms = self._call_or_fail_cell("index", folder).elapsed_ms
        assert self._process
        self._resources.read_memory(self._process)
        if self._outside and (problem := self._resources.read_overhead(self._process)):
            raise CellFailed(f"overhead(): {self.mask(problem)}")
        return elapsed_ms

    def _restart(self) -> None:
        self._resources.add("restarts", 1)
        self._spawn()
        if self._has_index and "load" in self.methods and self._snapshot is self._cell.snapshot:
            self._call_or_fail_cell("load", self._folder)
        elif self._has_index:
            self._index(self._folder)
        for method, arguments in self._replayed_on_restart:
            self._call_or_fail_cell(method, *arguments)

    def _call(self, method: str, arguments: tuple[Any, ...], seconds: float) -> WorkerResponse:
        assert self._process
        response = self._process.call(method, arguments, min(seconds, self._deadline - time.monotonic()))
        if time.monotonic() >= self._deadline:
            limit = self._cell.settings.cell_timeout
            raise CellFailed(f"timed out in {method}(): the cell took over {limit:g} s (timeout.cell)")
        if response.outcome != "ok" and response.value:
            response = replace(response, value=self.mask(response.value))
        if response.outcome == "unavailable":
            raise Unavailable(response.value)
        return response

    def _call_or_fail_cell(self, method: str, *arguments: Any) -> WorkerResponse:
        response = self._call(method, arguments, math.inf)
        if response.outcome != "ok":
            raise CellFailed(f"{'could not start' if method == 'start' else method + '()'}: {response.value}")
        return response

    def _call_or_fail_item(
        self, method: str, *arguments: Any, seconds: float | None = None
    ) -> WorkerResponse:
        self.revive()
        limit = seconds or self._query_timeout
        response = self._ahead.popleft() if self._ahead else self._call(method, arguments, limit)
        if response.outcome == "ok":
            return response
        timed_out = response.outcome == "timeout"
        reason = response.value or f"no answer in {self._query_timeout:g} s (timeout.query)"
        if response.outcome == "error":
            self._crashes = 0
        else:
            # Killing is the only way to stop a call that is stuck in native code.
            self.kill()
            self._crashes += 1
            if self._crashes >= MAX_CRASHES_IN_A_ROW:
                raise CellFailed(f"gave up after {self._crashes} crashes or timeouts in a row: {reason}")
        raise CallFailed("timeout" if timed_out else "error", reason, response.elapsed_ms)


def document_row(document: Document) -> tuple[str, ...]:
    """Without the lines that it may have cached, which would double what is sent."""
    return document.id, document.text, document.language, document.schema

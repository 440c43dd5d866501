"""Supervises an arm's worker process: builds its index, enforces timeouts and restarts it after a crash."""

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

# An arm that crashes or hangs this often in a row will not recover, and each restart may rebuild its index.
MAX_CRASHES_IN_A_ROW = 5
_CLOSE_SECONDS = 10


class WorkerSupervisor:
    def __init__(
        self,
        cell: Cell,
        scratch: Path,
        log: Path,
        cancel: threading.Event,
        shared_index: SharedIndex | None = None,
    ) -> None:
        self._cell = cell
        self._log = log
        self._cancel = cancel
        self._shared_index = shared_index
        self._deadline = time.monotonic() + (cell.settings.cell_timeout or math.inf)
        self._query_timeout = cell.settings.query_timeout or math.inf
        self._retriever_config = None if cell.point.is_oracle or cell.mcp_server else cell.config["retriever"]
        self._has_index = self._retriever_config is not None and cell.loop.uses_corpus
        self._index_folder = scratch / "index"
        # Set only if the retriever is an outside tool, which gets a scratch folder of its own.
        self._tool_scratch: Path | None = None
        self._snapshot = cell.snapshot
        self.mask = Masker(cell.config)

        self._process: WorkerProcess | None = None
        # The optional methods that the arm implements.
        self.methods: list[str] = []
        # The number of worker processes started so far.
        self.starts = 0
        self._consecutive_crashes = 0
        # Calls that a restarted worker must receive again to rebuild its state.
        self._replayed_on_restart: list[tuple[str, tuple[Any, ...]]] = []
        # A batch writes its responses to the spool file. They are then queued for the next calls.
        self._spool = scratch / "answers"
        self._prefetched: deque[WorkerResponse] = deque()

        self._resources = ResourceUsage()
        self.costs = self._resources.costs
        self.notes = self._resources.notes
        self.meter: Meter | None = None
        # Where an outside agent's logs and patches are kept.
        self.agent_folder: Path | None = None
        # The item that the arm's model requests are charged to.
        self._current_item: str | None = None
        # Conversations may run concurrently, but the arm handles one call at a time.
        self._lock = threading.RLock()

    @property
    def overhead(self) -> Overhead | None:
        return self._resources.overhead

    @property
    def _is_outside_tool(self) -> bool:
        return self._tool_scratch is not None

    def open(self) -> None:
        """Starts the worker and builds the index. A warm cell then loads that index in a fresh worker."""
        self._spawn()
        if not self._has_index:
            return
        can_share = "load" in self.methods and not self._is_outside_tool
        shared_index = self._shared_index if can_share else None
        if shared_index:
            self._copy_shared_index(shared_index)
        else:
            self.costs["index_ms"] = self._build_index(self._index_folder)
        if self.overhead:
            self.costs["index_bytes"] = sum(self.overhead.footprint.values())
        else:
            self.costs["index_bytes"] = folder_size(self._index_folder)
        if len(self._cell.dataset.snapshots) > 1 and "update" not in self.methods:
            self.notes.append(f"{self._cell.point.choices['retriever']}: built anew after each change")
        if not self._cell.settings.warm:
            return
        if "load" in self.methods:
            if not shared_index:
                self.close()
                self._spawn()
            self.costs["load_ms"] = self._call_or_fail_cell("load", self._index_folder).elapsed_ms
        else:
            self.notes.append("the retriever has no load(), so it was warmed up in the process that indexed")

    def _copy_shared_index(self, shared_index: SharedIndex) -> None:
        def build(folder: Path) -> dict[str, float]:
            index_ms = self._build_index(folder)
            self.close()
            self._spawn()
            return self.costs | {"index_ms": index_ms}

        costs, was_built = shared_index.copy_to(self._index_folder, build)
        self.costs.update(costs)
        if was_built:
            self.notes.append("warm cells of one sweep share an index, and report its one build")

    def ensure_running(self) -> None:
        """Restarts the worker if it has crashed or been killed."""
        if self._process is None:
            self._restart()

    @contextmanager
    def charging_to(self, item: str | None) -> Iterator[None]:
        """Charges the model requests that the arm makes within the block to this item."""
        with self._lock:
            self._current_item = item
            try:
                yield
            finally:
                self._current_item = None

    def raise_if_stopped(self) -> None:
        """Raises if the sweep has been cancelled or the cell has run out of time."""
        if self._cancel.is_set():
            raise Cancelled
        if time.monotonic() >= self._deadline:
            raise CellFailed(f"the cell took over {self._cell.settings.cell_timeout:g} s (timeout.cell)")

    def _serve_model_request(self, method: str, argument: Any) -> tuple[bool, Any]:
        """Returns whether the worker's request succeeded, and its result or the error message."""
        if method == "count":
            return True, output_tokens(argument, self._cell.tokenizer.count)
        if self.meter is None:
            return False, "no model is asked in this command"
        account = self.meter.account(self._current_item)
        try:
            if method == "embed":
                return True, account.embed(argument)
            return True, account.extract(argument)
        except Refused as refusal:
            return False, self.mask(str(refusal))

    def close(self) -> None:
        """Reads the worker's final measurements and notes, then shuts it down."""
        if self._process is not None:
            self._resources.read_memory(self._process)
            if self._is_outside_tool and self._has_index:
                self._resources.read_overhead(self._process)
            self._resources.read_notes(self._process, self._cell.point.choices["retriever"], self.mask)
            if self._process.call("close", (), _CLOSE_SECONDS).outcome != "ok":
                self.notes.append("the retriever's close() failed or hung")
        self.kill()

    def discard(self) -> None:
        """Kills the worker and deletes an outside tool's scratch folder."""
        self.kill()
        if self._tool_scratch:
            shutil.rmtree(self._tool_scratch, ignore_errors=True)

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._resources.add("cpu_ms", self._process.cpu_ms)
            self._process = None

    def _spawn(self) -> None:
        # Each trial has its own hash seed, so that trials expose an arm that depends on set order.
        self._process = WorkerProcess(self._log, self._cell.trial, self._cancel)
        self._process.serve = self._serve_model_request
        self.starts += 1
        # A task without a corpus sends its history event by event, so the arm cannot read ahead.
        documents = list(map(document_row, self._snapshot.corpus)) if self._cell.loop.uses_corpus else []
        corpus_will_change = self._cell.dataset.changes_corpus
        response = self._call_or_fail_cell(
            "start", documents, self._retriever_config, self._cell.config["render"], corpus_will_change
        )
        self.costs.setdefault("startup_ms", response.elapsed_ms)
        self.methods = response.value
        is_outside_tool = "outside" in self.methods
        self._process.samples_during_calls = is_outside_tool
        if is_outside_tool and not self._tool_scratch:
            self._tool_scratch = make_scratch_folder()
            self._index_folder = self._tool_scratch / "tool"
        memory = self._cell.memory
        history = self._cell.history
        if memory or history:
            self.methods += self._call_or_fail_cell("equip", memory, history, self._index_folder).value
        if self._cell.compress:
            self._call_or_fail_cell("start_compressor", self._cell.compress)

    def _build_index(self, folder: Path) -> float:
        """Returns the build's time in milliseconds."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        elapsed_ms = self._call_or_fail_cell("index", folder).elapsed_ms
        assert self._process
        self._resources.read_memory(self._process)
        if self._is_outside_tool:
            problem = self._resources.read_overhead(self._process)
            if problem:
                raise CellFailed(f"overhead(): {self.mask(problem)}")
        return elapsed_ms

    def _restart(self) -> None:
        self._resources.add("restarts", 1)
        self._spawn()
        if self._has_index and "load" in self.methods and self._snapshot is self._cell.snapshot:
            self._call_or_fail_cell("load", self._index_folder)
        elif self._has_index:
            self._build_index(self._index_folder)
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
            prefix = "could not start" if method == "start" else f"{method}()"
            raise CellFailed(f"{prefix}: {response.value}")
        return response

    def _call_or_fail_item(
        self, method: str, *arguments: Any, seconds: float | None = None
    ) -> WorkerResponse:
        self.ensure_running()
        if self._prefetched:
            response = self._prefetched.popleft()
        else:
            response = self._call(method, arguments, seconds or self._query_timeout)
        if response.outcome == "ok":
            return response
        reason = response.value or f"no answer in {self._query_timeout:g} s (timeout.query)"
        if response.outcome == "error":
            self._consecutive_crashes = 0
        else:
            # Killing is the only way to stop a call that is stuck in native code.
            self.kill()
            self._consecutive_crashes += 1
            if self._consecutive_crashes >= MAX_CRASHES_IN_A_ROW:
                raise CellFailed(
                    f"gave up after {self._consecutive_crashes} crashes or timeouts in a row: {reason}"
                )
        raise CallFailed("timeout" if response.outcome == "timeout" else "error", reason, response.elapsed_ms)


def document_row(document: Document) -> tuple[str, ...]:
    """Returns the fields to send to the worker. Sending the cached lines too would double the size."""
    return document.id, document.text, document.language, document.schema

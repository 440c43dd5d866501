"""The methods that a loop calls on an arm. Each is forwarded to the arm's worker process."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from runner.contract import Hit, PatternSearch, Relation, Reply, ToolOutput
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.errors import CallFailed
from runner.execution.compression import ResultCompressor
from runner.execution.supervisor import WorkerSupervisor, document_row
from runner.execution.warm_up import warm_up_queries
from runner.io.worker_process import WorkerResponse
from runner.worker import batches


class Arm(WorkerSupervisor):
    def open(self) -> None:
        super().open()
        if self._has_index and self._cell.settings.warm:
            for query in warm_up_queries(self._cell):
                with suppress(CallFailed):
                    self.search(query, self._cell.settings.k)

    def search(self, query: str, k: int, is_text: bool = False) -> tuple[Reply, float]:
        """Returns the reply and its milliseconds. An outside tool looks up a name, unless `is_text`."""
        is_name = self._cell.dataset.asks_names and not is_text
        method = "lookup" if is_name and self._is_outside_tool else "search"
        return self._masked_reply(self._call_or_fail_item(method, query, k))

    def search_pattern(self, search: PatternSearch, k: int) -> tuple[Reply, float]:
        """Asks an agent's own search in the form that suits the retriever best."""
        if "search_pattern" in self.methods:
            return self._masked_reply(self._call_or_fail_item("search_pattern", search, k))
        method = "lookup" if self._is_outside_tool and " " not in search.words else "search"
        return self._masked_reply(self._call_or_fail_item(method, search.words, k))

    def related(self, target: Hit, relation: Relation) -> tuple[Reply, float]:
        return self._masked_reply(self._call_or_fail_item("related", target, relation))

    def render(self, reply: Reply) -> tuple[str, float]:
        if reply.exchanges:
            reply = replace(reply, exchanges=())
        return self.ask("render", reply)

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, float]:
        """Calls one of an outside tool's own tools, and returns its text and milliseconds."""
        return self.ask("call", name, arguments)

    @cached_property
    def compressor(self) -> ResultCompressor | None:
        cell = self._cell
        if not cell.compress:
            return None

        def compress(output: ToolOutput) -> tuple[str, float]:
            with self.charging_to(None):
                return self.ask("compress", output)

        return ResultCompressor(cell.compress, compress, cell.tokenizer.count, cell.compressed)

    def ask(self, method: str, *arguments: Any) -> tuple[Any, float]:
        """Calls a method of the worker, such as a memory's, and returns its result and milliseconds."""
        response = self._call_or_fail_item(method, *arguments)
        self._consecutive_crashes = 0
        return response.value, response.elapsed_ms

    @property
    def can_prefetch(self) -> bool:
        """A metered arm cannot run a batch, because each model request must be charged to its own item."""
        return not (self._prefetched or self._is_outside_tool or self.meter)

    def prefetch(self, queries: Sequence[str], k: int) -> None:
        """Runs as many of these queries as fit in one batch, and queues the responses.

        The caller must then call `search` and `render` for the queries in this order.
        """
        self.ensure_running()
        # A new file, since ext4 writes a truncated one to disk as soon as it is closed.
        self._spool.unlink(missing_ok=True)
        self._spool.touch()
        timeout = self._query_timeout + batches.BATCH_SECONDS
        batch = self._call("answer_batch", (queries, k, self._spool), timeout)
        if batch.outcome == "ok" and batch.value:
            # The worker could not write the spool file.
            raise OSError(batch.value)
        for value, elapsed_ms in batches.read_responses(self._spool):
            self._prefetched.append(WorkerResponse("ok", value, elapsed_ms))
        if batch.outcome != "ok":
            failed_call_ms = batch.elapsed_ms
            if batch.outcome != "error":
                # The time of a crash or a timeout includes the calls that succeeded before it.
                failed_call_ms -= sum(response.elapsed_ms for response in self._prefetched)
            self._prefetched.append(replace(batch, elapsed_ms=max(0, failed_call_ms)))

    def call_and_replay_on_restart(self, method: str, *arguments: Any) -> float:
        """Returns the call's milliseconds. Only the cell's timeout applies, and a failure ends the cell."""
        self.ensure_running()
        self._replayed_on_restart.append((method, arguments))
        return self._call_or_fail_cell(method, *arguments).elapsed_ms

    def move_to(self, snapshot: Snapshot) -> tuple[float, float] | None:
        """Updates the arm to a snapshot, or returns None if it already has that one.

        Returns the `perf_counter` time at which the update began, and its duration in milliseconds.
        """
        if snapshot is self._snapshot:
            return None
        self.ensure_running()
        corpus = snapshot.corpus
        changed = changed_ids(self._snapshot.corpus, corpus)
        rows = [document_row(corpus[name]) for name in changed if name in corpus]
        self._snapshot = snapshot
        started = time.perf_counter()
        try:
            # As with building the index, only the cell's timeout applies.
            response = self._call_or_fail_item("update", rows, changed, self._index_folder, seconds=math.inf)
        except CallFailed:
            # A partly updated index must not answer later items.
            self.kill()
            raise
        return started, response.elapsed_ms

    def settle(self) -> float:
        """Waits until the retriever has caught up with the last update, and returns the milliseconds."""
        if "settle" not in self.methods:
            return 0.0
        return self._call_or_fail_item("settle", seconds=math.inf).elapsed_ms

    def starter(self) -> str:
        """Returns a starter option file for an MCP server, based on the tools that it lists."""
        return str(self._call_or_fail_cell("starter").value)

    def _masked_reply(self, response: WorkerResponse) -> tuple[Reply, float]:
        reply: Reply = response.value
        if reply.reason:
            reply = replace(reply, reason=self.mask(reply.reason))
        return reply, response.elapsed_ms

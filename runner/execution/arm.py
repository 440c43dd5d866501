"""What the loops ask of an arm."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from runner.contract import Hit, Relation, Reply
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.errors import CallFailed
from runner.execution.supervisor import WorkerSupervisor, document_row
from runner.execution.warm_up import warm_up_queries
from runner.io.worker_process import WorkerResponse
from runner.worker import batches


class Arm(WorkerSupervisor):
    def open(self) -> None:
        super().open()
        for query in warm_up_queries(self._cell) if self._has_index and self._cell.settings.warm else ():
            with suppress(CallFailed):
                self.search(query, self._cell.settings.k)

    def search(self, query: str, k: int, is_text: bool = False) -> tuple[Reply, float]:
        is_name = self._cell.dataset.asks_names and not is_text
        return self._reply(
            self._call_or_fail_item("lookup" if is_name and self._outside else "search", query, k)
        )

    @property
    def can_ask_ahead(self) -> bool:
        """What an arm asks of a model is charged to the item under way, so that must be known."""
        return not (self._ahead or self._outside or self.meter)

    def ask_ahead(self, queries: Sequence[str], k: int) -> None:
        """The next searches will be these, each followed by its render. Some are then answered at once."""
        self.revive()
        self._spool.write_bytes(b"")
        ended = self._call(
            "answer_batch", (queries, k, self._spool), self._query_timeout + batches.BATCH_SECONDS
        )
        if ended.outcome == "ok" and ended.value:
            raise OSError(ended.value)
        self._ahead.extend(WorkerResponse("ok", *found) for found in batches.read_responses(self._spool))
        if ended.outcome != "ok":
            spent = sum(found.elapsed_ms for found in self._ahead) * (ended.outcome != "error")
            self._ahead.append(replace(ended, elapsed_ms=max(0, ended.elapsed_ms - spent)))

    def related(self, target: Hit, relation: Relation) -> tuple[Reply, float]:
        return self._reply(self._call_or_fail_item("related", target, relation))

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, float]:
        response = self._call_or_fail_item("call", name, arguments)
        self._crashes = 0
        return response.value, response.elapsed_ms

    def ask(self, method: str, *arguments: Any) -> tuple[Any, float]:
        """A call to the memory or the history policy, and its milliseconds."""
        response = self._call_or_fail_item(method, *arguments)
        self._crashes = 0
        return response.value, response.elapsed_ms

    def call_and_replay_on_restart(self, method: str, *arguments: Any) -> float:
        """Like a build, it has no limit but the cell's, and a failure ends the cell."""
        self.revive()
        self._replayed_on_restart.append((method, arguments))
        return self._call_or_fail_cell(method, *arguments).elapsed_ms

    def move_to(self, snapshot: Snapshot) -> tuple[float, float] | None:
        """Give the arm another snapshot. Returns when that was written, and the update's milliseconds."""
        if snapshot is self._snapshot:
            return None
        self.revive()
        changed, corpus = changed_ids(self._snapshot.corpus, snapshot.corpus), snapshot.corpus
        rows = [document_row(corpus[name]) for name in changed if name in corpus]
        self._snapshot, written = snapshot, time.perf_counter()
        try:
            # Like a build, an update has no limit but the cell's.
            return written, self._call_or_fail_item(
                "update", rows, changed, self._folder, seconds=math.inf
            ).elapsed_ms
        except CallFailed:
            # Half an update must not answer later items.
            self.kill()
            raise

    def settle(self) -> float:
        """Milliseconds until the retriever has caught up with the last move."""
        return (
            self._call_or_fail_item("settle", seconds=math.inf).elapsed_ms
            if "settle" in self.methods
            else 0.0
        )

    def starter(self) -> str:
        return str(self._call_or_fail_cell("starter").value)

    def _reply(self, response: WorkerResponse) -> tuple[Reply, float]:
        reply: Reply = response.value
        return replace(reply, reason=self.mask(reply.reason)) if reply.reason else reply, response.elapsed_ms

    def render(self, reply: Reply) -> tuple[str, float]:
        response = self._call_or_fail_item(
            "render", replace(reply, exchanges=()) if reply.exchanges else reply
        )
        self._crashes = 0
        return response.value, response.elapsed_ms

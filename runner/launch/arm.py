"""An arm's life in one cell: built cold or warm, asked within time limits, replaced if it dies."""

import math
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from runner.contract import Reply, Status, Unavailable
from runner.digests import seeded_order
from runner.launch.process import Process, Response
from runner.masking import Masker
from runner.planning.plan import Cell

# An arm that dies or hangs this often in a row will not recover, and each restart costs an index.
MAX_DEATHS_IN_A_ROW = 5
_CLOSE_SECONDS = 10


class CellFailed(Exception):
    """The cell cannot go on."""


class CallFailed(Exception):
    """One item failed; the next can be asked."""

    def __init__(self, status: Status, reason: str, elapsed_ms: float) -> None:
        super().__init__(reason)
        self.status, self.elapsed_ms = status, elapsed_ms


class Arm:
    def __init__(self, cell: Cell, scratch: Path, log: Path, cancel: threading.Event) -> None:
        self._cell, self._log, self._cancel = cell, log, cancel
        self._folder = scratch / "index"
        self._deadline = time.monotonic() + (cell.settings.cell_timeout or math.inf)
        self._query_timeout = cell.settings.query_timeout or math.inf
        self._retriever = None if cell.point.is_oracle else cell.config["retriever"]
        self._process: Process | None = None
        self._deaths = 0
        self.mask = Masker(cell.config)
        self.costs: dict[str, float] = {}
        self.notes: list[str] = []

    def open(self) -> None:
        can_load = self._spawn()
        if self._retriever is None:
            return
        self.costs["index_ms"] = self._index()
        self.costs["index_bytes"] = _size(self._folder)
        if not self._cell.settings.warm:
            return
        if can_load:
            self.close()
            self._spawn()
            self.costs["load_ms"] = self._must("load", self._folder).elapsed_ms
        else:
            self.notes.append("the retriever has no load(), so it was warmed up in the process that indexed")
        for query in islice(self._warm_up_queries(), self._cell.settings.warm_up):
            with suppress(CallFailed):
                self.search(query, self._cell.settings.k)

    def search(self, query: str, k: int) -> tuple[Reply, float]:
        response = self._ask("search", query, k)
        reply: Reply = response.value
        return replace(reply, reason=self.mask(reply.reason)) if reply.reason else reply, response.elapsed_ms

    def render(self, reply: Reply) -> tuple[str, float]:
        response = self._ask("render", reply)
        self._deaths = 0
        return response.value, response.elapsed_ms

    def close(self) -> None:
        if self._process is not None:
            self._note_memory()
            if self._process.call("close", (), _CLOSE_SECONDS).outcome != "ok":
                self.notes.append("the retriever's close() failed or hung")
        self.kill()

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self.costs["cpu_ms"] = self.costs.get("cpu_ms", 0) + self._process.cpu_ms
            self._process = None

    def _spawn(self) -> bool:
        # Each trial has its own hash seed, so that trials expose an arm that depends on set order.
        self._process = Process(self._log, self._cell.trial, self._cancel)
        documents = [(d.id, d.text, d.language) for d in self._cell.snapshot.corpus]
        started = self._must("start", documents, self._retriever, self._cell.config["render"])
        self.costs.setdefault("startup_ms", started.elapsed_ms)
        return bool(started.value)

    def _index(self) -> float:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        elapsed_ms = self._must("index", self._folder).elapsed_ms
        self._note_memory()
        return elapsed_ms

    def _restart(self) -> None:
        self.costs["restarts"] = self.costs.get("restarts", 0) + 1
        if self._spawn():
            self._must("load", self._folder)
        elif self._retriever is not None:
            self._index()

    def _note_memory(self) -> None:
        assert self._process
        response = self._process.call("peak_memory", (), _CLOSE_SECONDS)
        if response.outcome == "ok":
            held = response.value + self._process.sample()
            self.costs["peak_memory_bytes"] = max(held, self.costs.get("peak_memory_bytes", 0))

    def _call(self, method: str, arguments: tuple[Any, ...], seconds: float) -> Response:
        assert self._process
        response = self._process.call(method, arguments, min(seconds, self._deadline - time.monotonic()))
        if time.monotonic() >= self._deadline:
            limit = self._cell.settings.cell_timeout
            raise CellFailed(f"timed out in {method}(): the cell took over {limit:g} s (timeout.cell)")
        if response.outcome in ("error", "unavailable"):
            response = replace(response, value=self.mask(response.value))
        if response.outcome == "unavailable":
            raise Unavailable(response.value)
        return response

    def _must(self, method: str, *arguments: Any) -> Response:
        response = self._call(method, arguments, math.inf)
        if response.outcome != "ok":
            raise CellFailed(f"{'could not start' if method == 'start' else method + '()'}: {response.value}")
        return response

    def _ask(self, method: str, *arguments: Any) -> Response:
        if self._process is None:
            self._restart()
        response = self._call(method, arguments, self._query_timeout)
        if response.outcome == "ok":
            return response
        timed_out = response.outcome == "timeout"
        reason = f"no answer in {self._query_timeout:g} s (timeout.query)" if timed_out else response.value
        if response.outcome == "error":
            self._deaths = 0
        else:
            # Killing is the only way to stop a call that is stuck in native code.
            self.kill()
            self._deaths += 1
            if self._deaths >= MAX_DEATHS_IN_A_ROW:
                raise CellFailed(f"gave up after {self._deaths} crashes or timeouts in a row: {reason}")
        raise CallFailed("timeout" if timed_out else "error", reason, response.elapsed_ms)

    def _warm_up_queries(self) -> Iterator[str]:
        """Words from the corpus that no item asks for, so that no scored answer is cached."""
        corpus, asked = self._cell.snapshot.corpus, {item.query for item in self._cell.questions.items}
        for name in seeded_order((document.id for document in corpus), self._cell.settings.seed, "warm"):
            words = set(re.findall(r"\w{4,40}", corpus[name].text[:2000])) - asked
            yield from seeded_order(words, self._cell.settings.seed, name)[:1]


def _size(folder: Path) -> int:
    return sum(os.lstat(Path(at, name)).st_size for at, _, names in os.walk(folder) for name in names)

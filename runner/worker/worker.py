"""The arm in its process. It is sent documents and queries, never gold, and times each call into the arm."""

import os
import resource
import shutil
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from runner.contract import (
    Corpus,
    Document,
    Hit,
    Identity,
    Overhead,
    Relation,
    Reply,
    Search,
)
from runner.targets import instantiate, is_metered
from runner.worker.batches import answer_batch
from runner.worker.meter_client import MeterClient
from runner.worker.replies import MAX_RELATED, first_hits, plain_reply, plain_text
from runner.worker.slots import HistorySlot, MemorySlot


class Worker:
    def __init__(self, meter: MeterClient) -> None:
        self.elapsed_ms, self._meter = 0.0, meter

    def _build(self, config: Any) -> Any:
        if not is_metered(config):
            return instantiate(config)
        return instantiate(
            {name: value for name, value in config.items() if name != "metered"} | {"meter": self._meter}
        )

    def _timed(self, call: Callable[[], Any]) -> Any:
        started = time.perf_counter()
        try:
            return call()
        finally:
            self.elapsed_ms = (time.perf_counter() - started) * 1000

    def build(self, config: Any) -> Identity | None:
        """Has a class check its settings and, if it is a bridge, say which tool it would run."""
        built = self._build(config)
        identity: Identity | None = built.identify() if hasattr(built, "identify") else None
        return identity

    def start(
        self, documents: list[tuple[str, ...]], retriever: Any, renderer: Any, will_change: bool
    ) -> list[str]:
        """Returns the optional methods that the retriever has."""
        self._corpus = Corpus(Document(*row) for row in documents)
        self._configs, self._will_change = (retriever, renderer), will_change
        self._retriever, self._renderer = self._timed(lambda: [*map(self._build, self._configs)])
        _having(self._renderer, "render")
        if retriever:
            _having(self._retriever, "index", "search")
        self._is_outside = getattr(self._retriever, "outside", None) is True
        optional = [
            method
            for method in ("load", "related", "update", "settle", "call")
            if hasattr(self._retriever, method)
        ]
        return optional + ["outside"] * self._is_outside

    def equip(self, memory: Any, history: Any, folder: Path) -> list[str]:
        """Returns the optional methods that the history policy has."""
        self._folders = (folder.with_name(f"recall{os.getpid()}-{number}") for number in count())
        if memory:
            self.memory = MemorySlot(
                _having(self._build(memory), "learn", "recall"), self._timed, lambda: self._corpus
            )
        if not history:
            return []
        # A policy reaches the model through its services.
        build = partial(instantiate, {name: value for name, value in history.items() if name != "metered"})
        self.history = HistorySlot(build, self._timed, self._meter, self._search_of)
        return ["read"] * hasattr(_having(build(), "start", "add", "select"), "read")

    def _search_of(self, corpus: Corpus) -> Search:
        if self._configs[0] is None:
            raise TypeError("this history policy needs an arm with a retriever, and the oracle has none")
        retriever, folder = self._build(self._configs[0]), next(self._folders)
        folder.mkdir()
        if self._is_outside:
            retriever.stage(corpus, folder, True)
        retriever.index(corpus, folder)

        def search(query: str, k: int) -> Sequence[Hit]:
            return first_hits(k, retriever.search(query, k)).hits

        weakref.finalize(search, _discard, retriever, folder)
        return search

    def index(self, folder: Path) -> None:
        self._open(self._retriever.index, folder, is_new=True)

    def load(self, folder: Path) -> None:
        self._open(self._retriever.load, folder, is_new=False)

    def _open(self, method: Callable[[Corpus, Path], None], folder: Path, is_new: bool) -> None:
        if self._is_outside:
            self._retriever.stage(self._corpus, folder, is_new)

        def get_ready() -> None:
            method(self._corpus, folder)
            if self._is_outside and self._will_change:
                self._retriever.watch()

        self._timed(get_ready)

    def settle(self) -> None:
        self._timed(self._retriever.settle)

    def overhead(self) -> Overhead:
        overhead: Overhead = self._retriever.overhead()
        return overhead

    def list_tools(self, config: Any, folder: Path) -> Overhead:
        """What an MCP server lists, with no corpus to serve."""
        self._retriever = instantiate(config)
        self._retriever.index(Corpus([]), folder)
        return self.overhead()

    def starter(self) -> str:
        return str(self._retriever.starter())

    def lookup(self, name: str, k: int) -> Reply:
        return plain_reply(self._timed(lambda: first_hits(k, self._retriever.lookup(name, k))))

    def update(self, written: list[tuple[str, ...]], changed: list[str], folder: Path) -> None:
        replaced = set(changed)
        kept = [document for document in self._corpus if document.id not in replaced]
        self._corpus = Corpus([*kept, *(Document(*row) for row in written)])
        # A renderer may have kept what it learnt of the old documents.
        self._renderer = self._build(self._configs[1])
        if hasattr(self._retriever, "update"):
            self._timed(lambda: self._retriever.update(self._corpus, changed))
        elif self._retriever is not None:
            self.close()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            self._retriever = self._build(self._configs[0])
            self.index(folder)

    def search(self, query: str, k: int) -> Reply:
        # A generator does its work when it is read, so reading is inside the clock.
        return plain_reply(self._timed(lambda: first_hits(k, self._retriever.search(query, k))))

    def answer_batch(self, queries: Sequence[str], k: int, spool: Path) -> str | None:
        return answer_batch(self, self._corpus, queries, k, spool)

    def related(self, target: Hit, relation: Relation) -> Reply:
        ask = self._retriever.related
        return plain_reply(self._timed(lambda: first_hits(MAX_RELATED, ask(target, relation))))

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        return plain_text(self._timed(lambda: self._retriever.call(name, arguments))) or ""

    def notes(self) -> list[str]:
        notes = getattr(self._retriever, "caveats", ())
        return [plain_text(note) or "" for note in notes] if isinstance(notes, list | tuple) else []

    def render(self, reply: Reply) -> str:
        text = self._timed(lambda: self._renderer.render(reply, self._corpus))
        if not isinstance(text, str):
            raise TypeError(f"render() must return text, not {type(text).__name__}")
        return str(text)

    def close(self) -> None:
        if hasattr(self._retriever, "close"):
            self._retriever.close()

    def peak_memory(self) -> int:
        """In bytes."""
        if sys.platform != "linux":
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        # Linux carries ru_maxrss over from the launcher, whose peak is not the arm's.
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def _having(component: Any, *methods: str) -> Any:
    for method in methods:
        if not callable(getattr(component, method, None)):
            raise TypeError(f"{type(component).__name__} has no {method}() method")
    return component


def _discard(retriever: Any, folder: Path) -> None:
    if hasattr(retriever, "close"):
        retriever.close()
    shutil.rmtree(folder, ignore_errors=True)

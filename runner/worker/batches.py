"""Answers several queries in one call to the worker, since waking it costs more than a fast arm's search.

The worker writes each response to a spool file as soon as it has it. If it then dies or hangs, the launcher
still has the earlier responses, and knows exactly which call failed.
"""

import io
import pickle
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from runner.contract import Corpus, Hit, Reply

# A batch ends once it has taken this long, so that each call still gets its full timeout.
BATCH_SECONDS = 0.05
MAX_BATCH_SIZE = 256


class BatchWorker(Protocol):
    """The part of the worker that a batch uses."""

    elapsed_ms: float

    def search(self, query: str, k: int) -> Reply: ...

    def render(self, reply: Reply) -> str: ...


def answer_batch(
    worker: BatchWorker, corpus: Corpus, queries: Sequence[str], k: int, spool: Path
) -> str | None:
    """Returns an error message if the spool cannot be written, since that is not the arm's fault."""
    deadline = time.perf_counter() + BATCH_SECONDS
    with spool.open("ab", buffering=0) as file:
        for record in _run_queries(worker, corpus, queries, k):
            data = pickle.dumps((*record, worker.elapsed_ms))
            try:
                while data:
                    data = data[file.write(data) :]
            except OSError as error:
                return str(error)
            if time.perf_counter() > deadline:
                break
    return None


def _run_queries(
    worker: BatchWorker, corpus: Corpus, queries: Sequence[str], k: int
) -> Iterator[tuple[Any, Any]]:
    """Searches and renders, stopping at a reply that the launcher must check before it is rendered.

    A search yields its hits as tuples, and the reply's other fields. A render yields None and its text.
    """
    for query in queries:
        reply = worker.search(query, k)
        hit_rows = [(hit.document, hit.start, hit.end, hit.symbol, hit.via) for hit in reply.hits]
        yield hit_rows, vars(reply) | {"hits": ()}
        if reply.status != "ok" or reply.reason or reply.exchanges or not reply.hits:
            return
        if not all(hit.document in corpus and "/" not in (hit.via or "") for hit in reply.hits):
            return
        yield None, worker.render(reply)


@lru_cache(1 << 14)
def _hit_from_row(row: tuple[Any, ...]) -> Hit:
    """Cached, since the same hits recur and a frozen dataclass is slow to construct."""
    return Hit(*row)


def read_responses(spool: Path) -> Iterator[tuple[Any, float]]:
    """Yields each search's reply or render's text, with its elapsed milliseconds."""
    file = io.BytesIO(spool.read_bytes())
    while True:
        try:
            hit_rows, value, elapsed_ms = pickle.load(file)
        except (EOFError, pickle.UnpicklingError):
            return
        if hit_rows is not None:
            value = Reply(**value | {"hits": list(map(_hit_from_row, hit_rows))})
        yield value, elapsed_ms

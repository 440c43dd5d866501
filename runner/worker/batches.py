"""Several queries in one call to the worker, since waking a process costs more than a quick arm's answer.

The worker notes each response in a file as soon as it has it. If it then dies or hangs, the launcher has the
earlier answers, and knows the very call that failed.
"""

import io
import pickle
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from runner.contract import Corpus, Hit, Reply

# A batch ends once it has taken this long, so each call still has its whole time limit.
BATCH_SECONDS = 0.05
MAX_BATCH_SIZE = 256


class Answerer(Protocol):
    """The part of the worker that a batch uses."""

    elapsed_ms: float

    def search(self, query: str, k: int) -> Reply: ...

    def render(self, reply: Reply) -> str: ...


def answer_batch(worker: Answerer, corpus: Corpus, queries: Sequence[str], k: int, spool: Path) -> str | None:
    """Returns why the file could not be written, which is no fault of the arm's."""
    deadline = time.perf_counter() + BATCH_SECONDS
    with spool.open("wb", buffering=0) as file:
        for record in _answers(worker, corpus, queries, k):
            data = pickle.dumps((*record, worker.elapsed_ms))
            try:
                while data:
                    data = data[file.write(data) :]
            except OSError as error:
                return str(error)
            if time.perf_counter() > deadline:
                break
    return None


def _answers(worker: Answerer, corpus: Corpus, queries: Sequence[str], k: int) -> Iterator[tuple[Any, Any]]:
    """Searches and renders, until a reply needs the launcher's check before it can be rendered."""
    for query in queries:
        reply = worker.search(query, k)
        yield [(h.document, h.start, h.end, h.symbol, h.via) for h in reply.hits], vars(reply) | {"hits": ()}
        is_plain = all(hit.document in corpus and "/" not in (hit.via or "") for hit in reply.hits)
        if reply.status != "ok" or reply.reason or reply.exchanges or not (reply.hits and is_plain):
            return
        yield None, worker.render(reply)


@lru_cache(1 << 14)
def _hit(row: tuple[Any, ...]) -> Hit:
    """Hits recur, and a frozen class is slow to build."""
    return Hit(*row)


def read_responses(spool: Path) -> Iterator[tuple[Any, float]]:
    """Each search's reply or render's text, with its milliseconds."""
    file = io.BytesIO(spool.read_bytes())
    while True:
        try:
            rows, value, elapsed_ms = pickle.load(file)
        except (EOFError, pickle.UnpicklingError):
            return
        yield value if rows is None else Reply(**value | {"hits": list(map(_hit, rows))}), elapsed_ms

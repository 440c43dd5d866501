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
from typing import TYPE_CHECKING, Any

from runner.contract import Corpus, Hit, Reply

if TYPE_CHECKING:
    from runner.launch.worker import Worker

# A batch ends once it has taken this long, so each call still has its whole time limit.
SECONDS = 0.05
MOST = 256


def answer_some(worker: "Worker", corpus: Corpus, queries: Sequence[str], k: int, spool: Path) -> None:
    """Searches and renders, until a reply needs the launcher's check before it can be rendered."""
    deadline = time.perf_counter() + SECONDS
    with spool.open("wb", buffering=0) as file:
        for query in queries:
            reply = worker.search(query, k)
            rows = [(hit.document, hit.start, hit.end, hit.symbol, hit.via) for hit in reply.hits]
            file.write(pickle.dumps((rows, vars(reply) | {"hits": ()}, worker.elapsed_ms)))
            if time.perf_counter() > deadline or not _is_plain(reply, corpus):
                return
            file.write(pickle.dumps((None, worker.render(reply), worker.elapsed_ms)))
            if time.perf_counter() > deadline:
                return


def _is_plain(reply: Reply, corpus: Corpus) -> bool:
    return reply.status == "ok" and bool(reply.hits) and all(hit.document in corpus for hit in reply.hits)


@lru_cache(1 << 14)
def _hit(row: tuple[Any, ...]) -> Hit:
    """Hits recur, and a frozen class is slow to build."""
    return Hit(*row)


def responses(spool: Path) -> Iterator[tuple[Any, float]]:
    """Each search's reply or render's text, with its milliseconds."""
    file = io.BytesIO(spool.read_bytes())
    while True:
        try:
            rows, value, elapsed_ms = pickle.load(file)
        except (EOFError, pickle.UnpicklingError):
            return
        yield value if rows is None else Reply(**value | {"hits": list(map(_hit, rows))}), elapsed_ms

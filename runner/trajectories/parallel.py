"""Spreads work on logs or source files over all cores, when there is enough of it."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Input = TypeVar("Input")
Output = TypeVar("Output")
# Is told how many files have been read, and of how many.
OnProgress = Callable[[int, int], None]

# Starting processes takes longer than reading this much.
_PARALLEL_FROM_BYTES = 16 << 20
_SPAWN_FROM_BYTES = 1 << 30
_FILES_AT_A_TIME = 8


def map_on_cores(
    work: Callable[[Input], Output],
    inputs: Sequence[Input],
    size: int,
    on_progress: OnProgress | None = None,
    parallel_from: int | None = None,
) -> Iterator[Output]:
    """`size` is that of all the inputs, in bytes. Work that is slower than reading sets `parallel_from`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(inputs))
    if workers < 2 or size < (parallel_from or _PARALLEL_FROM_BYTES):
        yield from _with_progress(map(work, inputs), len(inputs), on_progress)
        return
    # A forked worker starts sooner, but holds a copy of all that has been read so far.
    context = multiprocessing.get_context("spawn" if size >= _SPAWN_FROM_BYTES else None)
    pool = ProcessPoolExecutor(workers, context, _start_worker)
    try:
        chunk_size = max(1, min(_FILES_AT_A_TIME, len(inputs) // (4 * workers)))
        yield from _with_progress(pool.map(work, inputs, chunksize=chunk_size), len(inputs), on_progress)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    # Ctrl-C is for the command, which then stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Parsing makes millions of objects and no cycles, so collections would only cost time.
    gc.freeze()
    gc.set_threshold(100_000)


def _with_progress(results: Iterable[Output], total: int, on_progress: OnProgress | None) -> Iterator[Output]:
    for done, result in enumerate(results, 1):
        if on_progress:
            on_progress(done, total)
        yield result

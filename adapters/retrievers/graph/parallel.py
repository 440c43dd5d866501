"""Parses a large corpus on several cores."""

import os
import sys
from collections.abc import Iterator

from runner.contract import Corpus

from .facts import FileFacts
from .parsing import parse

# Starting processes takes longer than parsing this much.
_PARALLEL_FROM_CHARACTERS = 2 << 20
# More could not be kept busy, and with these few the arm's memory still peaks after they have ended.
_MAX_PROCESSES = 4
_FILES_AT_A_TIME = 10


def parse_all(corpus: Corpus) -> Iterator[FileFacts]:
    """Yields each document's facts, in order. The processes' CPU time counts as the arm's."""
    # Only Linux forks safely, and a spawned process would import everything again.
    processes = min(len(os.sched_getaffinity(0)), _MAX_PROCESSES) if sys.platform == "linux" else 1
    if processes < 2 or sum(len(document.text) for document in corpus) < _PARALLEL_FROM_CHARACTERS:
        yield from map(parse, corpus)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork")) as pool:
        yield from pool.map(parse, corpus, chunksize=_FILES_AT_A_TIME)

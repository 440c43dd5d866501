"""The processes that an arm has started, also those that left its process group."""

from contextlib import suppress

import psutil

# Set in a worker's environment, which even a daemon inherits.
WORKER_VARIABLE = "CTXBENCH_WORKER"


def helper_processes(worker: int, mark: str) -> list[psutil.Process]:
    found = set()
    with suppress(psutil.Error):
        # A dead worker's id may have passed to a stranger.
        if (process := psutil.Process(worker)).environ().get(WORKER_VARIABLE) == mark:
            found.update(process.children(recursive=True))
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != worker and process.environ().get(WORKER_VARIABLE) == mark:
                found.add(process)
    return list(found)


def descendants(worker: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(worker).children(recursive=True)
    return []


def usage(processes: list[psutil.Process]) -> tuple[float, int]:
    """CPU milliseconds so far, their finished children's included, and resident bytes now."""
    cpu_ms, memory = 0.0, 0
    for process in processes:
        with suppress(psutil.Error):
            cpu_ms += 1000 * sum(process.cpu_times()[:4])
            memory += process.memory_info().rss
    return cpu_ms, memory

"""Finds and measures the processes that an arm started, including those outside its process group."""

from contextlib import suppress

import psutil

# Marks a worker's processes. It is an environment variable because even a daemon inherits those.
WORKER_VARIABLE = "CTXBENCH_WORKER"


def helper_processes(worker: int, mark: str) -> list[psutil.Process]:
    helpers = set()
    with suppress(psutil.Error):
        process = psutil.Process(worker)
        # If the worker has died, an unrelated process may have its id.
        if process.environ().get(WORKER_VARIABLE) == mark:
            helpers.update(process.children(recursive=True))
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != worker and process.environ().get(WORKER_VARIABLE) == mark:
                helpers.add(process)
    return list(helpers)


def descendants(worker: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(worker).children(recursive=True)
    return []


def usage(processes: list[psutil.Process]) -> tuple[float, int]:
    """Returns the CPU milliseconds used, including by finished children, and the resident bytes."""
    cpu_ms = 0.0
    memory = 0
    for process in processes:
        with suppress(psutil.Error):
            cpu_ms += 1000 * sum(process.cpu_times()[:4])
            memory += process.memory_info().rss
    return cpu_ms, memory

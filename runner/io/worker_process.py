"""Starts a worker process, calls it over a pipe, and measures and kills it."""

import json
import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import psutil

from runner.errors import Cancelled
from runner.io.process_tree import WORKER_VARIABLE, descendants, helper_processes, usage

# The worker must run this same copy of ctxbench, because its code is in the cell's key.
_IMPORT_ROOT = str(Path(__file__).parents[2])
_BOOTSTRAP_CODE = (
    "import json, sys; home, *path = json.loads(sys.argv[1]); sys.path.insert(0, home); import runner; "
    "sys.path[:] = path; from runner.worker.main import serve; serve(int(sys.argv[2]))"
)
# How soon a wait notices Ctrl-C, or a dead worker whose children hold its pipe open.
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class WorkerResponse:
    # A live worker gives ok, error or unavailable. After timeout or crash, it must be replaced.
    outcome: str
    value: Any
    elapsed_ms: float


class WorkerProcess:
    def __init__(self, log: Path, hash_seed: int, cancel: threading.Event) -> None:
        self._cancel = cancel
        self._connection, worker_end = Pipe()
        self.cpu_ms = 0.0
        # The peak total memory of the worker's helper processes, over all samples.
        self.helper_memory = 0
        # Whether to sample the helpers' memory during calls too.
        self.samples_during_calls = False
        # Answers the arm's own requests to the model.
        self.serve: Callable[[str, Any], tuple[bool, Any]] | None = None
        self._mark = secrets.token_hex(16)
        with worker_end, log.open("ab") as output:
            # -B: a bytecode file goes stale unnoticed if its source changes within the second.
            self._child = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-B",
                    "-u",
                    "-c",
                    _BOOTSTRAP_CODE,
                    json.dumps([_IMPORT_ROOT, *sys.path]),
                    str(worker_end.fileno()),
                ],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[worker_end.fileno()],
                env=os.environ | {"PYTHONHASHSEED": str(hash_seed), WORKER_VARIABLE: self._mark},
                start_new_session=True,
            )

    def call(self, method: str, arguments: tuple[Any, ...], seconds: float) -> WorkerResponse:
        started = time.monotonic()
        with suppress(EOFError, ConnectionError):
            self._connection.send((method, arguments))
            while not self._cancel.is_set():
                remaining = started + seconds - time.monotonic()
                if self._connection.poll(max(0.0, min(remaining, _POLL_SECONDS))):
                    response = WorkerResponse(*self._connection.recv())
                    if response.outcome != "meter" or self.serve is None:
                        return response
                    # Waiting for the model does not count toward the timeout: the provider has its own.
                    request_started = time.monotonic()
                    self._connection.send(self.serve(*response.value))
                    seconds += time.monotonic() - request_started
                    continue
                if remaining <= 0:
                    return WorkerResponse("timeout", None, (time.monotonic() - started) * 1000)
                if self._reap(os.WNOHANG):
                    break
                if self.samples_during_calls:
                    # A helper, such as an indexer, may exit before the call returns.
                    _, memory = usage(descendants(self._child.pid))
                    self.helper_memory = max(self.helper_memory, memory)
            else:
                raise Cancelled
        elapsed_ms = (time.monotonic() - started) * 1000
        return WorkerResponse("crash", self._describe_exit(), elapsed_ms)

    def _describe_exit(self) -> str:
        # The pipe closes a moment before the exit status is known.
        deadline = time.monotonic() + 1
        while not self._reap(os.WNOHANG) and time.monotonic() < deadline:
            time.sleep(0.005)
        self.kill()
        code = self._child.returncode
        if code >= 0:
            return f"the arm's process exited with code {code}"
        return f"the arm's process died of signal {-code} ({signal.strsignal(-code)})"

    def _reap(self, options: int) -> bool:
        """Returns whether the worker has exited, and if so records its exit code and CPU time."""
        if self._child.returncode is None:
            pid, status, resources = os.wait4(self._child.pid, options)
            if pid:
                self._child.returncode = os.waitstatus_to_exitcode(status)
                self.cpu_ms = max(self.cpu_ms, (resources.ru_utime + resources.ru_stime) * 1000)
        return self._child.returncode is not None

    def sample(self) -> int:
        """Updates the CPU time, and returns the peak memory of the worker's helper processes."""
        memory = self._sample_usage(helper_processes(self._child.pid, self._mark))
        self.helper_memory = max(self.helper_memory, memory)
        return self.helper_memory

    def _sample_usage(self, helpers: list[psutil.Process]) -> int:
        """Updates the CPU time, and returns the helpers' current memory."""
        # The exit status counts only the children that the worker waited for.
        helper_cpu_ms, memory = usage(helpers)
        worker_cpu_ms = 0.0
        if self._child.returncode is None:
            worker_cpu_ms, _ = usage([psutil.Process(self._child.pid)])
        self.cpu_ms = max(self.cpu_ms, worker_cpu_ms + helper_cpu_ms)
        return memory

    def kill(self) -> None:
        """Kills the worker and every process that it started."""
        if self._connection.closed:
            return
        helpers = helper_processes(self._child.pid, self._mark)
        self._sample_usage(helpers)
        for process in helpers:
            with suppress(psutil.Error):
                process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._reap(0)
        self._connection.close()
        assert self._child.stdin
        self._child.stdin.close()

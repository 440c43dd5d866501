"""The launcher's end of a worker process."""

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

# The worker must run this very copy of ctxbench, whose code is in the cell's key.
_HOME = str(Path(__file__).parents[2])
_BOOT = (
    "import json, sys; home, *path = json.loads(sys.argv[1]); sys.path.insert(0, home); import runner; "
    "sys.path[:] = path; from runner.worker.main import serve; serve(int(sys.argv[2]))"
)
# How soon a wait notices Ctrl-C, or a dead worker whose children hold its pipe open.
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class WorkerResponse:
    # ok, error or unavailable from a live worker; timeout or crash from one that must be replaced.
    outcome: str
    value: Any
    elapsed_ms: float


class WorkerProcess:
    def __init__(self, log: Path, hash_seed: int, cancel: threading.Event) -> None:
        self._cancel = cancel
        self._connection, theirs = Pipe()
        self.cpu_ms = 0.0
        # The most that its helpers have held at once, of the times that it was looked at.
        self.helper_memory = 0
        self.is_watched = False
        # Answers the arm's own requests to the model.
        self.serve: Callable[[str, Any], tuple[bool, Any]] | None = None
        self._mark = secrets.token_hex(16)
        with theirs, log.open("ab") as output:
            # -B: a bytecode file goes stale unnoticed if its source changes within the second.
            self._child = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-B",
                    "-u",
                    "-c",
                    _BOOT,
                    json.dumps([_HOME, *sys.path]),
                    str(theirs.fileno()),
                ],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONHASHSEED": str(hash_seed), WORKER_VARIABLE: self._mark},
                start_new_session=True,
            )

    def call(self, method: str, arguments: tuple[Any, ...], seconds: float) -> WorkerResponse:
        started = time.monotonic()
        with suppress(EOFError, ConnectionError):
            self._connection.send((method, arguments))
            while not self._cancel.is_set():
                left = started + seconds - time.monotonic()
                if self._connection.poll(max(0.0, min(left, _POLL_SECONDS))):
                    response = WorkerResponse(*self._connection.recv())
                    if response.outcome != "meter" or self.serve is None:
                        return response
                    # The provider has a time limit of its own.
                    asked = time.monotonic()
                    self._connection.send(self.serve(*response.value))
                    seconds += time.monotonic() - asked
                    continue
                if left <= 0:
                    return WorkerResponse("timeout", None, (time.monotonic() - started) * 1000)
                if self._reap(os.WNOHANG):
                    break
                if self.is_watched:
                    # An indexer may be gone again before the call returns.
                    self.helper_memory = max(self.helper_memory, usage(descendants(self._child.pid))[1])
            else:
                raise Cancelled
        elapsed_ms = (time.monotonic() - started) * 1000
        return WorkerResponse("crash", self._cause_of_death(), elapsed_ms)

    def _cause_of_death(self) -> str:
        # The pipe closes a moment before the exit status is known.
        patience = time.monotonic() + 1
        while not self._reap(os.WNOHANG) and time.monotonic() < patience:
            time.sleep(0.005)
        self.kill()
        code = self._child.returncode
        how = (
            f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"
        )
        return f"the arm's process {how}"

    def _reap(self, options: int) -> bool:
        if self._child.returncode is None:
            pid, status, spent = os.wait4(self._child.pid, options)
            if pid:
                self._child.returncode = os.waitstatus_to_exitcode(status)
                self.cpu_ms = max(self.cpu_ms, (spent.ru_utime + spent.ru_stime) * 1000)
        return self._child.returncode is not None

    def sample(self) -> int:
        """Note the CPU time so far, and return the most memory that the worker's helpers have held."""
        self.helper_memory = max(
            self.helper_memory, self._sample(helper_processes(self._child.pid, self._mark))
        )
        return self.helper_memory

    def _sample(self, others: list[psutil.Process]) -> int:
        # The exit status counts only the children that the worker waited for.
        cpu_ms, memory = usage(others)
        own_ms = usage([psutil.Process(self._child.pid)])[0] if self._child.returncode is None else 0
        self.cpu_ms = max(self.cpu_ms, own_ms + cpu_ms)
        return memory

    def kill(self) -> None:
        """End the worker, and all that it started."""
        if self._connection.closed:
            return
        others = helper_processes(self._child.pid, self._mark)
        self._sample(others)
        for process in others:
            with suppress(psutil.Error):
                process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._reap(0)
        self._connection.close()
        assert self._child.stdin
        self._child.stdin.close()

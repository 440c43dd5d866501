"""Runs a command within limits of time and output, and ends all that it started."""

import math
import os
import selectors
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

TAIL_BYTES = 2000
# How soon it is noticed that a command has ended while its daemon holds the pipes open.
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Finished:
    # None if it was stopped, at the time limit or for its output.
    code: int | None
    output: bytes
    errors: bytes
    flooded: bool


def run(
    argv: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    given: str = "",
    seconds: float | None = None,
    most: int = 1 << 20,
    stop_a_flood: bool = True,
) -> Finished:
    """Only the first `most` bytes of its output are kept, and the end of its errors."""
    deadline = time.monotonic() + (seconds or math.inf)
    output, errors = bytearray(), b""
    with TemporaryFile() as stdin:
        stdin.write(given.encode())
        stdin.seek(0)
        pipe = subprocess.PIPE
        child = subprocess.Popen(argv, cwd=folder, env=environment, stdin=stdin, stdout=pipe, stderr=pipe)
    with child, selectors.DefaultSelector() as waiting:
        for stream in filter(None, (child.stdout, child.stderr)):
            waiting.register(stream, selectors.EVENT_READ)
        while time.monotonic() < deadline and not (stop_a_flood and len(output) > most):
            has_ended = child.poll() is not None
            ready = waiting.select(0 if has_ended else _POLL_SECONDS) if waiting.get_map() else []
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 1 << 16)):
                    waiting.unregister(key.fileobj)
                elif key.fileobj is child.stdout:
                    output += chunk[: most + 1 - len(output)]
                else:
                    errors = (errors + chunk)[-TAIL_BYTES:]
            if has_ended and not ready:
                return Finished(child.returncode, bytes(output[:most]), errors, len(output) > most)
            if not waiting.get_map():
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
        end_tree(child.pid)
    return Finished(None, bytes(output[:most]), errors, len(output) > most)


def end_tree(pid: int) -> None:
    with suppress(psutil.Error):
        top = psutil.Process(pid)
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()


def last_words(errors: bytes) -> str:
    said = " ".join(errors.decode(errors="replace").split())[-400:]
    return f"; its standard error ends: {said}" if said else ""

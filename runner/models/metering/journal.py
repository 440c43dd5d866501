"""What a paid cell has done so far, so that an interrupted one goes on without paying twice."""

import fcntl
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from runner.errors import CellFailed


class Journal:
    """Without a file, it keeps nothing."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._file, self._lock = file, threading.Lock()
        self._values: dict[str, Any] = {}
        if file:
            self._read(file)

    def _read(self, file: IO[bytes]) -> None:
        file.seek(0)
        lines = file.read().split(b"\n")
        # A crash can leave half a line, which would spoil the next one written.
        file.truncate(file.tell() - len(lines.pop()))
        for number, line in enumerate(lines, 1):
            try:
                key, value = json.loads(line)
            except (ValueError, TypeError) as error:
                raise CellFailed(
                    f"{file.name}, line {number} is damaged; remove it to pay for it again"
                ) from error
            self._values[key] = value

    def once(self, key: str, compute: Callable[[], Any]) -> tuple[Any, bool]:
        """The value, which must be JSON, and whether it was known already."""
        if key in self._values:
            return self._values[key], True
        value = compute()
        if self._file:
            with self._lock:
                self._values[key] = value
                self._file.write(json.dumps([key, value]).encode() + b"\n")
                self._file.flush()
                os.fsync(self._file.fileno())
        return value, False


def journal_path(outputs: Path, key: str) -> Path:
    return outputs / "journals" / f"{key}.jsonl"


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise CellFailed(
                "another sweep is paying for this very cell; run again once it is done"
            ) from error
        yield Journal(file)

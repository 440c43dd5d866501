"""Records a paid cell's progress, so that it can resume after an interruption without paying twice."""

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
    """An append-only log of computed values. Without a file, it stores nothing."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._values: dict[str, Any] = {}
        if file:
            self._read(file)

    def _read(self, file: IO[bytes]) -> None:
        file.seek(0)
        *lines, partial_line = file.read().split(b"\n")
        # A crash can leave a partial line, which would corrupt the next line written.
        file.truncate(file.tell() - len(partial_line))
        for number, line in enumerate(lines, 1):
            try:
                key, value = json.loads(line)
            except (ValueError, TypeError) as error:
                raise CellFailed(
                    f"{file.name}, line {number} is damaged; delete it to pay for that step again"
                ) from error
            self._values[key] = value

    @property
    def has_entries(self) -> bool:
        return bool(self._values)

    def get_or_compute(self, key: str, compute: Callable[[], Any]) -> tuple[Any, bool]:
        """Returns the value, which must be JSON-serializable, and whether it came from the journal."""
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
                "another sweep is paying for the same cell; run again when it has finished"
            ) from error
        yield Journal(file)

"""Vectors kept by the content that they stand for, across cells and corpora."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Vectors = NDArray[np.float16]

# Each batch is saved as it is done, so that an interrupted build loses little.
_BATCH = 512


class VectorCache:
    def __init__(self, model: str | None, embed: Callable[[list[str]], Vectors]) -> None:
        """`model` is a digest. Without one, vectors are kept for this process only."""
        self._embed, self._database = embed, _open(model)
        self._embedded: set[bytes] = set()
        self._borrowed: set[bytes] = set()

    @property
    def counts(self) -> tuple[int, int]:
        """The distinct texts that were embedded here, and those that an earlier run had embedded."""
        return len(self._embedded), len(self._borrowed)

    def vectors(self, texts: Sequence[str]) -> list[Vectors]:
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        found = {key: vector for key in keys if (vector := self._read(key)) is not None}
        self._borrowed |= found.keys() - self._embedded
        # Texts of one length share a batch, which then needs little padding.
        missing = sorted(
            {k: t for k, t in zip(keys, texts, strict=True) if k not in found}.items(),
            key=lambda e: len(e[1]),
        )
        for first in range(0, len(missing), _BATCH):
            batch = dict(missing[first : first + _BATCH])
            made = dict(zip(batch, self._embed(list(batch.values())), strict=True))
            found |= made
            self._embedded |= made.keys()
            # A cache that cannot be written only costs time.
            with suppress(sqlite3.Error), self._database:
                rows = [(key, vector.tobytes()) for key, vector in made.items()]
                self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return [found[key] for key in keys]

    def close(self) -> None:
        self._database.close()

    def _read(self, key: bytes) -> Vectors | None:
        with suppress(sqlite3.Error):
            if row := self._database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                return np.frombuffer(row[0], np.float16)
        return None


def _open(model: str | None) -> sqlite3.Connection:
    table = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
    if model is not None:
        folder = (
            Path(os.environ.get("CTXBENCH_CACHE_DIR") or user_cache_path("ctxbench")).expanduser() / "vectors"
        )
        with suppress(OSError, sqlite3.Error):
            folder.mkdir(parents=True, exist_ok=True)
            return sqlite3.connect(folder / f"{model}.sqlite", timeout=60).execute(table).connection
    return sqlite3.connect(":memory:").execute(table).connection

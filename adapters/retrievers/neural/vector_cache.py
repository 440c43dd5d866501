"""Caches embeddings by the hash of their text, across cells and corpora."""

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

# Each batch is saved as soon as it is embedded, so that an interrupted build loses little.
_BATCH_SIZE = 512


class VectorCache:
    def __init__(self, model_digest: str | None, embed: Callable[[list[str]], Vectors]) -> None:
        """Without a model digest, vectors are cached only in memory."""
        self._embed = embed
        self._database = _open_database(model_digest)
        self._embedded: set[bytes] = set()
        self._reused: set[bytes] = set()

    @property
    def counts(self) -> tuple[int, int]:
        """The number of distinct texts embedded by this process, and the number reused from earlier runs."""
        return len(self._embedded), len(self._reused)

    def vectors(self, texts: Sequence[str]) -> list[Vectors]:
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        vectors = {}
        missing = {}
        for key, text in zip(keys, texts, strict=True):
            vector = self._read(key)
            if vector is None:
                missing[key] = text
            else:
                vectors[key] = vector
        self._reused |= vectors.keys() - self._embedded
        # Texts of similar length share a batch, which then needs little padding.
        by_length = sorted(missing.items(), key=lambda entry: len(entry[1]))
        for start in range(0, len(by_length), _BATCH_SIZE):
            batch = dict(by_length[start : start + _BATCH_SIZE])
            embedded = dict(zip(batch, self._embed(list(batch.values())), strict=True))
            vectors |= embedded
            self._embedded |= embedded.keys()
            # A failed write is ignored, because it only costs time later.
            with suppress(sqlite3.Error), self._database:
                rows = [(key, vector.tobytes()) for key, vector in embedded.items()]
                self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return [vectors[key] for key in keys]

    def close(self) -> None:
        self._database.close()

    def _read(self, key: bytes) -> Vectors | None:
        with suppress(sqlite3.Error):
            if row := self._database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                return np.frombuffer(row[0], np.float16)
        return None


def _open_database(model_digest: str | None) -> sqlite3.Connection:
    create_table = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
    if model_digest is not None:
        cache_root = Path(os.environ.get("CTXBENCH_CACHE_DIR") or user_cache_path("ctxbench"))
        folder = cache_root.expanduser() / "vectors"
        with suppress(OSError, sqlite3.Error):
            folder.mkdir(parents=True, exist_ok=True)
            return (
                sqlite3.connect(folder / f"{model_digest}.sqlite", timeout=60)
                .execute(create_table)
                .connection
            )
    return sqlite3.connect(":memory:").execute(create_table).connection

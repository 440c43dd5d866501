"""The rules that every corpus of files shares: which to take, and how to read them."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from runner.contract import Corpus, Document
from runner.corpora.globs import Globs
from runner.corpora.languages import language_of
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.io.text import decode, storable

MAX_FILE_BYTES = 32 << 20
MAX_CORPUS_BYTES = 2 << 30

Patterns = Sequence[str] | str | None


def _globs(patterns: Patterns) -> Globs | None:
    if not patterns:
        return None
    lines = [patterns] if isinstance(patterns, str) else map(str, patterns)
    return Globs(line[1:] if line.startswith("./") else line for line in lines)


def as_id(path: str) -> str:
    # macOS spells accented names differently from Linux.
    return unicodedata.normalize("NFC", storable(path))


class Collector:
    def __init__(self, include: Patterns, exclude: Patterns) -> None:
        self._wanted: dict[str, bool] = {}
        self._include = _globs(include)
        self._exclude = _globs(exclude)
        self._documents: dict[str, Document] = {}
        self._versions: dict[tuple[str, bytes | None], Document] = {}
        self._bytes = 0
        self.skipped: Counter[str] = Counter()

    def clear(self) -> None:
        """Start on another snapshot of the same corpus."""
        self._documents, self._bytes, self.skipped = {}, 0, Counter()

    def wants(self, path: str) -> bool:
        if path not in self._wanted:
            self._wanted[path] = self._selects(path)
        return self._wanted[path]

    def _selects(self, path: str) -> bool:
        if self._exclude is not None and self._exclude.selects(path):
            return False
        return language_of(path) != "text" if self._include is None else self._include.selects(path)

    def add(self, path: str, size: int, read: Callable[[], bytes], version: bytes | None = None) -> None:
        """Take a wanted file, or count why not. Snapshots share one document for each `version` of it."""
        path = as_id(path)
        if size > MAX_FILE_BYTES:
            self.skipped[f"over {MAX_FILE_BYTES >> 20} MB"] += 1
            return
        self._bytes += size
        if self._bytes > MAX_CORPUS_BYTES:
            raise InputError(f"the corpus is over {MAX_CORPUS_BYTES >> 30} GB; narrow it with corpus.include")
        document = self._versions.get((path, version))
        if document is None and (text := decode(read())) is not None:
            document = Document(path, text, language_of(path))
            if version is not None:
                self._versions[path, version] = document
        if document is None:
            self.skipped["binary"] += 1
        elif path in self._documents:
            self.skipped["repeated name"] += 1
        else:
            self._documents[path] = document

    def snapshot(self, name: str, origin: Mapping[str, str], root: Path | None = None) -> Snapshot:
        if not self._documents:
            wanted = "source file" if self._include is None else "file that matches corpus.include"
            left = " after corpus.exclude" if self._exclude is not None else ""
            skips = f" (skipped: {describe_skips(self.skipped)})" if self.skipped else ""
            raise InputError(f"the corpus is empty: {name} has no {wanted}{left}{skips}")
        return Snapshot(Corpus(self._documents.values()), origin, dict(self.skipped), root)


def describe_skips(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in sorted(skipped.items()))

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
from runner.reading.text import decode, storable

MAX_FILE_BYTES = 32 << 20
MAX_CORPUS_BYTES = 2 << 30

Patterns = Sequence[str] | str | None


def _globs(patterns: Patterns) -> Globs | None:
    if not patterns:
        return None
    lines = [patterns] if isinstance(patterns, str) else map(str, patterns)
    return Globs(line[1:] if line.startswith("./") else line for line in lines)


class Collector:
    def __init__(self, include: Patterns, exclude: Patterns) -> None:
        self._include = _globs(include)
        self._exclude = _globs(exclude)
        self._documents: dict[str, Document] = {}
        self._bytes = 0
        self.skipped: Counter[str] = Counter()

    def wants(self, path: str) -> bool:
        if self._exclude is not None and self._exclude.selects(path):
            return False
        return language_of(path) != "text" if self._include is None else self._include.selects(path)

    def add(self, path: str, size: int, read: Callable[[], bytes]) -> None:
        """Take a wanted file, or count why not."""
        # macOS spells accented names differently from Linux.
        path = unicodedata.normalize("NFC", storable(path))
        if size > MAX_FILE_BYTES:
            self.skipped[f"over {MAX_FILE_BYTES >> 20} MB"] += 1
            return
        self._bytes += size
        if self._bytes > MAX_CORPUS_BYTES:
            raise InputError(f"the corpus is over {MAX_CORPUS_BYTES >> 30} GB; narrow it with corpus.include")
        text = decode(read())
        if text is None:
            self.skipped["binary"] += 1
        elif path in self._documents:
            self.skipped["repeated name"] += 1
        else:
            self._documents[path] = Document(path, text, language_of(path))

    def snapshot(self, name: str, origin: Mapping[str, str], root: Path | None = None) -> Snapshot:
        if not self._documents:
            wanted = "source file" if self._include is None else "file that matches corpus.include"
            left = " after corpus.exclude" if self._exclude is not None else ""
            skips = f" (skipped: {describe_skips(self.skipped)})" if self.skipped else ""
            raise InputError(f"the corpus is empty: {name} has no {wanted}{left}{skips}")
        return Snapshot(Corpus(self._documents.values()), origin, dict(self.skipped), root)


def describe_skips(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in sorted(skipped.items()))

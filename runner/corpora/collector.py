"""Selects and decodes the files of a corpus, by the same rules for every kind of source."""

import logging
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

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 32 << 20
MAX_CORPUS_BYTES = 2 << 30
_MAX_FILES_IN_WARNING = 5

Patterns = Sequence[str] | str | None


def _compile_globs(patterns: Patterns) -> Globs | None:
    if not patterns:
        return None
    lines = [patterns] if isinstance(patterns, str) else map(str, patterns)
    return Globs(line[1:] if line.startswith("./") else line for line in lines)


def as_id(path: str) -> str:
    # macOS and Linux store accented file names in different Unicode forms.
    return unicodedata.normalize("NFC", storable(path))


def is_attributes_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitattributes"


class Collector:
    def __init__(self, include: Patterns, exclude: Patterns) -> None:
        self._wanted: dict[str, bool] = {}
        self._include = _compile_globs(include)
        self._exclude = _compile_globs(exclude)
        self._documents: dict[str, Document] = {}
        self._versions: dict[tuple[str, bytes | None], Document] = {}
        self._attributes: dict[str, str] = {}
        self._total_bytes = 0
        self._guessed_encodings: dict[str, str] = {}
        self._warned_paths: set[str] = set()
        self.skipped: Counter[str] = Counter()

    def clear(self) -> None:
        """Starts a new snapshot of the same corpus."""
        self._documents = {}
        self._attributes = {}
        self._total_bytes = 0
        self.skipped = Counter()

    def forget_other_versions(self) -> None:
        """Frees every document that the current snapshot does not hold."""
        self._versions = {
            key: document
            for key, document in self._versions.items()
            if self._documents.get(key[0]) is document
        }

    def wants(self, path: str) -> bool:
        if path not in self._wanted:
            self._wanted[path] = self._selects(path)
        return self._wanted[path]

    def excludes(self, path: str) -> bool:
        return self._exclude is not None and self._exclude.selects(path)

    def _selects(self, path: str) -> bool:
        if self.excludes(path):
            return False
        if self._include is None:
            return language_of(path) != "text"
        return self._include.selects(path)

    def add(self, path: str, size: int, read: Callable[[], bytes], version: bytes | None = None) -> None:
        """Adds a file, or counts why it is skipped. Snapshots share one document per file `version`."""
        path = as_id(path)
        if size > MAX_FILE_BYTES:
            self.skipped[f"over {MAX_FILE_BYTES >> 20} MB"] += 1
            return
        self._total_bytes += size
        if self._total_bytes > MAX_CORPUS_BYTES:
            raise InputError(f"the corpus is over {MAX_CORPUS_BYTES >> 30} GB; narrow it with corpus.include")
        document = self._versions.get((path, version))
        if document is None:
            document = self._decode_document(path, read())
            if document is not None and version is not None:
                self._versions[path, version] = document
        if document is None:
            self.skipped["binary"] += 1
        elif path in self._documents:
            self.skipped["repeated name"] += 1
        else:
            self._documents[path] = document

    def add_text(self, path: str, text: str) -> None:
        """Adds a built-in file, which needs no decoding."""
        self._documents[path] = Document(path, text, language_of(path))

    def add_attributes(self, path: str, size: int, read: Callable[[], bytes]) -> None:
        """Keeps a .gitattributes file, which may mark other files as generated or vendored."""
        if size <= MAX_FILE_BYTES:
            self._attributes[as_id(path)] = decode(read()) or ""

    def _decode_document(self, path: str, data: bytes) -> Document | None:
        def record_guess(encoding: str) -> None:
            if path not in self._warned_paths:
                self._guessed_encodings[path] = encoding

        text = decode(data, on_guess=record_guess)
        return None if text is None else Document(path, text, language_of(path))

    def snapshot(self, name: str, origin: Mapping[str, str], root: Path | None = None) -> Snapshot:
        if not self._documents:
            wanted = "source file" if self._include is None else "file that matches corpus.include"
            message = f"the corpus is empty: {name} has no {wanted}"
            if self._exclude is not None:
                message += " after corpus.exclude"
            if self.skipped:
                message += f" (skipped: {describe_skips(self.skipped)})"
            raise InputError(message)
        self._warn_about_guesses(name)
        return Snapshot(
            Corpus(self._documents.values()), origin, dict(self.skipped), root, attributes=self._attributes
        )

    def _warn_about_guesses(self, corpus_name: str) -> None:
        """Logs a single warning, since an old code base may have thousands of such files."""
        if not self._guessed_encodings:
            return
        guesses = [f"{path} as {encoding}" for path, encoding in sorted(self._guessed_encodings.items())]
        listing = ", ".join(guesses[:_MAX_FILES_IN_WARNING])
        if len(guesses) > _MAX_FILES_IN_WARNING:
            listing += f" and {len(guesses) - _MAX_FILES_IN_WARNING:,} more"
        log.warning(
            "%s has files that are not UTF-8: read %s; if that is wrong, save them as UTF-8 "
            "or add them to corpus.exclude",
            corpus_name,
            listing,
        )
        self._warned_paths.update(self._guessed_encodings)
        self._guessed_encodings.clear()


def describe_skips(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in sorted(skipped.items()))

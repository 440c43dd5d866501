"""Resolves a path to a document id, however the path is spelled."""

import posixpath
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from runner.contract import Corpus
from runner.corpora.snapshot import Snapshot

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def normalise(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path.strip()).replace("\\", "/"))


def is_absolute(path: str) -> bool:
    return _ABSOLUTE.match(normalise(path)) is not None


def document_id(path: str, snapshot: Snapshot) -> str | None:
    """Compares full paths, never suffixes, so `data.py` does not match `a.py`."""
    if path in snapshot.corpus:
        return path
    name = normalise(path)
    if name.startswith("/") and "\0" not in name and snapshot.root is not None:
        name = _relative_to_root(name, snapshot.root)
    if name in snapshot.corpus:
        return name
    return _ids_by_normalised_path(snapshot.corpus).get(name)


def _relative_to_root(path: str, root: Path) -> str:
    """Tries the paths as written, then with symlinks resolved. A path outside the root is left unchanged."""
    as_written = (Path(posixpath.normpath(root)), Path(path))
    resolved = (root.resolve(), Path(path).resolve())
    for base, candidate in (as_written, resolved):
        if candidate.is_relative_to(base):
            return candidate.relative_to(base).as_posix()
    return path


@lru_cache(4)
def _ids_by_normalised_path(corpus: Corpus) -> dict[str, str]:
    """Indexes the ids that are not in normal form, which a user's file of documents may contain."""
    return {
        normalise(document.id): document.id for document in corpus if normalise(document.id) != document.id
    }

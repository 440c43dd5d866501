"""Finds the document that a path means, however it is spelled."""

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
    """Matches whole paths only: `data.py` is never `a.py`."""
    if path in snapshot.corpus:
        return path
    name = normalise(path)
    if name.startswith("/") and "\0" not in name and snapshot.root is not None:
        for root, candidate in (
            (Path(posixpath.normpath(snapshot.root)), Path(name)),
            (snapshot.root.resolve(), Path(name).resolve()),
        ):
            if candidate.is_relative_to(root):
                name = candidate.relative_to(root).as_posix()
                break
    return name if name in snapshot.corpus else _unusual_ids(snapshot.corpus).get(name)


@lru_cache(4)
def _unusual_ids(corpus: Corpus) -> dict[str, str]:
    """Ids from a user's own file of documents may be spelled any way too."""
    return {
        normalise(document.id): document.id for document in corpus if normalise(document.id) != document.id
    }

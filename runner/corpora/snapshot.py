"""A loaded corpus, and the facts that a manifest records about it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from runner.contract import Corpus
from runner.corpora.catalogs.catalog import Catalog
from runner.corpora.tree import Tree
from runner.io.digests import value_digest
from runner.io.text import read_bytes


@dataclass(frozen=True)
class Snapshot:
    corpus: Corpus
    # Identifies the exact source, such as a package's hash or a commit. Never a path.
    origin: Mapping[str, str] = field(default_factory=dict)
    # The number of files left out, by reason.
    skipped: Mapping[str, int] = field(default_factory=dict)
    # The folder that absolute gold paths may start with.
    root: Path | None = None
    # Gives access to other revisions of the corpus, if the source has any.
    history: "RevisionHistory | None" = field(default=None, compare=False)
    # Set when the documents are tools.
    catalog: Catalog | None = field(default=None, compare=False)
    # The text of each .gitattributes file, by its path.
    attributes: Mapping[str, str] = field(default_factory=dict)
    # Set for `corpus=logged`, which has no documents until a log names a folder.
    load_folder: "Callable[[str], Snapshot | None] | None" = field(default=None, compare=False)
    # Every file of the source, if it is made of files.
    tree: Tree | None = field(default=None, compare=False)
    # The files of the tree that have been deleted. A file that has been edited is a document.
    deleted: frozenset[str] = frozenset()

    @cached_property
    def facts(self) -> dict[str, Any]:
        digest = hashlib.sha256()
        total_bytes = 0
        total_lines = 0
        for document in self.corpus:
            name = document.id.encode()
            text = document.text.encode()
            digest.update(b"%d %d\n" % (len(name), len(text)) + name + text + document.schema.encode())
            total_bytes += len(text)
            total_lines += text.count(b"\n")
            if text and not text.endswith(b"\n"):
                total_lines += 1
        return {
            "digest": digest.hexdigest(),
            "documents": len(self.corpus),
            "bytes": total_bytes,
            "lines": total_lines,
            "languages": dict(Counter(document.language for document in self.corpus).most_common()),
            "origin": dict(self.origin),
            "skipped": dict(self.skipped),
        }

    @property
    def digest(self) -> str:
        return str(self.facts["digest"])


class RevisionHistory(Protocol):
    def revision_before_fix(self, issue: str, base_commit: str | None) -> str | None:
        """Returns the revision from before an issue's fix, if there is one."""

    def oldest_first(self, revisions: Collection[str]) -> list[str]: ...

    def snapshot_at(self, revision: str) -> Snapshot: ...


def changed_ids(before: Corpus, after: Corpus) -> list[str]:
    """Returns the sorted ids of the documents that were added, edited or removed."""
    added_or_edited = [new.id for new in after if new.id not in before or before[new.id].text != new.text]
    removed = [old.id for old in before if old.id not in after]
    return sorted(added_or_edited + removed)


def changed_paths(before: Snapshot, after: Snapshot) -> list[str]:
    """Like `changed_ids`, with the deleted files that were never documents."""
    return sorted({*changed_ids(before.corpus, after.corpus), *(before.deleted ^ after.deleted)})


def trees_digest(snapshots: Iterable[Snapshot]) -> str | None:
    """Loads the snapshots' trees and returns one digest, or None if they have only documents."""
    parts = [[snapshot.tree.digest, sorted(snapshot.deleted)] for snapshot in snapshots if snapshot.tree]
    return value_digest(parts) if parts else None


def without_file(snapshot: Snapshot, path: Path) -> Snapshot:
    """Removes a file that holds a task's answers, and any copy of it, so that an agent cannot read it."""
    if snapshot.tree is None:
        return snapshot
    name = None
    if snapshot.root and path.resolve().is_relative_to(snapshot.root.resolve()):
        name = path.resolve().relative_to(snapshot.root.resolve()).as_posix()
    data = read_bytes(path)
    tree = snapshot.tree.without(lambda other, file: other == name or file.data == data)
    corpus = snapshot.corpus
    if name and name in corpus:
        corpus = Corpus(document for document in corpus if document.id != name)
    return replace(snapshot, corpus=corpus, tree=tree)


class CorpusSource(Protocol):
    """The interface of every option in the `corpus` config group."""

    def load(self) -> Snapshot: ...

"""A loaded corpus, with what a manifest records about it."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from runner.contract import Corpus
from runner.corpora.catalogs.catalog import Catalog


@dataclass(frozen=True)
class Snapshot:
    corpus: Corpus
    # What pins the source (a package's hash, a commit). Never a path.
    origin: Mapping[str, str] = field(default_factory=dict)
    # Files left out, counted by reason.
    skipped: Mapping[str, int] = field(default_factory=dict)
    # The folder that absolute gold paths may start with.
    root: Path | None = None
    # The corpus at other times, if it is known.
    history: "RevisionHistory | None" = field(default=None, compare=False)
    # Set where the documents are tools.
    catalog: Catalog | None = field(default=None, compare=False)

    @cached_property
    def facts(self) -> dict[str, Any]:
        digest, size, lines = hashlib.sha256(), 0, 0
        for document in self.corpus:
            name, text = document.id.encode(), document.text.encode()
            digest.update(b"%d %d\n" % (len(name), len(text)) + name + text + document.schema.encode())
            size += len(text)
            lines += text.count(b"\n") + (bool(text) and not text.endswith(b"\n"))
        return {
            "digest": digest.hexdigest(),
            "documents": len(self.corpus),
            "bytes": size,
            "lines": lines,
            "languages": dict(Counter(document.language for document in self.corpus).most_common()),
            "origin": dict(self.origin),
            "skipped": dict(self.skipped),
        }

    @property
    def digest(self) -> str:
        return str(self.facts["digest"])


class RevisionHistory(Protocol):
    def before(self, issue: str, base_commit: str | None) -> str | None:
        """The revision from before an issue's fix, if there is one."""

    def oldest_first(self, revisions: Collection[str]) -> list[str]: ...

    def at(self, revision: str) -> Snapshot: ...


def changed_ids(before: Corpus, after: Corpus) -> list[str]:
    """The documents added, edited or removed."""
    edited = [d.id for d in after if d.id not in before or before[d.id].text != d.text]
    return sorted(edited + [d.id for d in before if d.id not in after])


class CorpusSource(Protocol):
    """What an option of the `corpus` group builds."""

    def load(self) -> Snapshot: ...

"""Loads one release of a PyPI package from its sdist, or from a wheel if it has no sdist."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from runner.contract import Corpus, Document
from runner.corpora.archive import archive_entries, collect_archive
from runner.corpora.collector import Collector, Patterns
from runner.corpora.snapshot import Snapshot
from runner.corpora.tree import Tree
from runner.io.code_hash import measuring_code
from runner.io.downloads.cache import disk_cached
from runner.io.downloads.packages import package_file


@dataclass(frozen=True)
class Pypi:
    package: str
    version: str
    sha256: str | None = None
    include: Patterns = None
    exclude: Patterns = None

    def load(self) -> Snapshot:
        path, sha256 = package_file(self.package, self.version, self.sha256)
        name = f"{self.package} {self.version}"
        origin = {"package": self.package, "version": self.version, "sha256": sha256}

        def unpack() -> Any:
            collector = Collector(self.include, self.exclude)
            collect_archive(path, name, collector)
            snapshot = collector.snapshot(name, origin)
            rows = [(document.id, document.text, document.language) for document in snapshot.corpus]
            return rows, snapshot.skipped, snapshot.attributes

        cache_key = [sha256, self.include, self.exclude, measuring_code()]
        rows, skipped, attributes = disk_cached("corpora", cache_key, unpack)
        corpus = Corpus(Document(*row) for row in rows)
        tree = Tree(corpus, partial(archive_entries, path, name, Collector(self.include, self.exclude)))
        return Snapshot(corpus, origin, skipped, attributes=attributes, tree=tree)

"""The base class of corpora whose documents are tools."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.contract import Corpus
from runner.corpora.catalogs.catalog import Catalog, document
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, whole_number

MAX_SIZE = 10_000


@dataclass(frozen=True, kw_only=True)
class CatalogSource:
    """An option of the `corpus` config group whose documents are tools."""

    size: int | None = None
    distractors: Sequence[str] = ()

    def read(self) -> Catalog:
        raise NotImplementedError

    def load(self) -> Snapshot:
        if self.size is not None and whole_number("corpus.size", self.size, 1) > MAX_SIZE:
            raise InputError(f"corpus.size must be at most {MAX_SIZE:,}, not {self.size:,}")
        catalog = replace(self.read(), size=self.size, distractors=self.distractors)
        corpus = Corpus(document(name, tool) for name, tool in catalog.tools.items())
        return Snapshot(corpus, catalog=catalog)

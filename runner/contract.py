"""All that an arm needs to know about ctxbench. Standard library only."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

Status = Literal["ok", "empty", "error", "timeout", "parse_failure", "degraded", "unsupported"]
Relation = Literal["callers", "callees", "impact"]

_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[_.](tests?|spec)\.\w+$"
)


@dataclass(frozen=True)
class Document:
    """A file or other text. `id` is its POSIX path from the corpus root; lines end in `\\n`."""

    id: str
    text: str
    language: str = "text"

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): parsers and editors do not count a form feed as a line break.
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def is_test(self) -> bool:
        return _TEST_PATH.search(self.id) is not None


class Corpus:
    """Documents in order of id. Iterate over it, or look one up: `corpus["src/app.py"]`."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.documents = tuple(sorted(documents, key=lambda document: document.id))
        self._by_id = {document.id: document for document in self.documents}

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents)

    def __len__(self) -> int:
        return len(self.documents)

    def __contains__(self, document_id: object) -> bool:
        return document_id in self._by_id

    def __getitem__(self, document_id: str) -> Document:
        return self._by_id[document_id]


@dataclass(frozen=True)
class Hit:
    """Lines `start` to `end` of a document, 1-based and inclusive; without them, all of it.

    `via` says how the retriever found it, for whoever audits a result.
    """

    document: str
    start: int | None = None
    end: int | None = None
    symbol: str | None = None
    via: str | None = None


@dataclass(frozen=True)
class Reply:
    """Hits, with a tool's own text or an outcome other than `ok` and the reason for it."""

    hits: Sequence[Hit] = ()
    text: str | None = None
    status: Status = "ok"
    reason: str | None = None


class Unavailable(Exception):
    """Raise it, with the install line, when a tool is missing. The cell is then no failure."""


class Retriever(Protocol):
    """Optional methods: `load(corpus, folder)` reopens what `index` saved; `close()` cleans up."""

    def index(self, corpus: Corpus, folder: Path) -> None:
        """Build the index. `folder` is empty; what is left in it counts as the index's size."""

    def search(self, query: str, k: int) -> Sequence[Hit] | Reply:
        """At most `k` hits, best first."""


class Relating(Protocol):
    """A retriever that can answer `task=calls`."""

    def related(self, target: Hit, relation: Relation) -> Sequence[Hit] | Reply:
        """All of them, not `k`. Each hit starts inside the related definition, or names it as `symbol`."""


class Updating(Protocol):
    """A retriever that follows changes. One that does not is built anew after each."""

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        """`changed` has the ids of the documents added, edited and, if not in `corpus`, removed."""


class Renderer(Protocol):
    def render(self, reply: Reply, corpus: Corpus) -> str:
        """The text for the agent, most useful first: the runner cuts it to the budget."""

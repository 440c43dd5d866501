"""Every file of a corpus's source, byte for byte. Commands and outside agents work in these."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from runner.contract import Corpus
from runner.errors import InputError
from runner.io.digests import bytes_digest, value_digest
from runner.io.text import decode

MAX_TREE_BYTES = 2 << 30

# Git's three modes of a file.
REGULAR = "100644"
EXECUTABLE = "100755"
LINK = "120000"


@dataclass(frozen=True)
class File:
    # The content, or the target of a symbolic link.
    data: bytes
    mode: str = REGULAR

    @cached_property
    def digest(self) -> str:
        return bytes_digest(self.data)

    @property
    def text(self) -> str | None:
        """None for a link or a binary file."""
        return None if self.mode == LINK else decode(self.data)


# A file's path, its size, and a function that reads it.
Entry = tuple[str, int, Callable[[], File]]


def mode_of(permissions: int) -> str:
    return EXECUTABLE if permissions & 0o100 else REGULAR


class Tree:
    """The files are read once, and only when asked for, since most tasks need just the documents."""

    def __init__(self, corpus: Corpus, list_entries: Callable[[], Iterable[Entry]]) -> None:
        # The documents as they were loaded. Where a snapshot's documents differ, they have been edited.
        self.corpus = corpus
        self._list_entries = list_entries

    @cached_property
    def files(self) -> Mapping[str, File]:
        files = {}
        total_bytes = 0
        for path, size, read in self._list_entries():
            # An archive may hold a repository, whose history must not reach an agent.
            if ".git" in path.casefold().split("/"):
                continue
            total_bytes += size
            if total_bytes > MAX_TREE_BYTES:
                raise InputError(
                    f"a checkout of the corpus would be over {MAX_TREE_BYTES >> 30} GB;"
                    " leave large files out with corpus.exclude"
                )
            files[path] = read()
        return files

    @cached_property
    def digest(self) -> str:
        return value_digest({path: [file.mode, file.digest] for path, file in self.files.items()})

    def without(self, is_hidden: Callable[[str, File], bool]) -> "Tree":
        def list_entries() -> Iterator[Entry]:
            for path, file in self.files.items():
                if not is_hidden(path, file):
                    yield path, len(file.data), partial(self.files.__getitem__, path)

        return Tree(self.corpus, list_entries)

    @property
    def is_loaded(self) -> bool:
        return "files" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """Another machine cannot read the source, so it is sent the files."""
        return {"corpus": self.corpus, "files": self.files}

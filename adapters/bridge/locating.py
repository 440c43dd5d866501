"""Maps a tool's results to hits in the corpus, and picks canaries that show when its index is ready."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from runner.contract import Corpus, Document, Hit

from ..definition_lines import definition_lines
from ..words import WORD, looks_like_code
from .extraction import ExtractedHit

VIA_NAME = "resolved by name"
_MAX_CANARIES = 3


class Locator:
    def __init__(self, corpus: Corpus) -> None:
        # For each name: the documents that define it, and the first line on which each does.
        self._definitions: dict[str, dict[str, int]] = defaultdict(dict)
        self._names_by_path: dict[str, list[str]] = {}
        self.update(corpus, [document.id for document in corpus])

    def update(self, corpus: Corpus, changed: Collection[str]) -> None:
        self._corpus = corpus
        previous = set()
        for path in changed:
            for name in self._names_by_path.pop(path, ()):
                self._definitions[name].pop(path, None)
                previous.add((path, name))
            if path in corpus:
                for line, name in definition_lines(corpus[path]):
                    self._definitions[name].setdefault(path, line)
                    self._names_by_path.setdefault(path, []).append(name)
        self._new_definitions = [
            (path, name)
            for path in changed
            for name in self._names_by_path.get(path, ())
            if (path, name) not in previous
        ]

    def resolve(self, extracted: ExtractedHit, via: str) -> Iterator[Hit]:
        """Yields one hit for a result with a path, or one for each definition of a bare name."""
        if extracted.path is not None:
            path = extracted.path
            if path.startswith("file://"):
                path = unquote(path.removeprefix("file://"))
            path = posixpath.normpath(path)
            if path not in self._corpus:
                path = path.removeprefix("/repo/")
            yield Hit(path, extracted.start, extracted.end, extracted.name, via)
            return
        name = re.split(r"\.|::|/|#", (extracted.name or "").partition("(")[0])[-1]
        lines = self._definitions.get(name, {})
        if not lines:
            # A name that is defined nowhere still takes up its rank, and the runner reports it.
            yield Hit(extracted.name or "", None, None, extracted.name, VIA_NAME)
        for path in sorted(lines, key=lambda path: (self._corpus[path].is_test, path)):
            yield Hit(path, lines[path], lines[path], extracted.name, VIA_NAME)

    def definition_line(self, document: str, name: str) -> int | None:
        return self._definitions.get(name, {}).get(document)

    def canaries(self) -> list[tuple[str, str]]:
        """Returns a few (document, name) pairs. Each name is unique, and was added by the last update."""
        language_counts = Counter(self._corpus[path].language for path, _ in self._new_definitions)

        def most_likely_indexed_first(definition: tuple[str, str]) -> tuple[object, ...]:
            path, name = definition
            document = self._corpus[path]
            is_nested = document.lines[self._definitions[name][path] - 1][:1].isspace()
            return (
                -language_counts[document.language],
                document.is_test,
                is_nested,
                not looks_like_code(name),
                name[0] == "_",
                definition,
            )

        unique = [(path, name) for path, name in self._new_definitions if len(self._definitions[name]) == 1]
        best_names: dict[str, str] = {}
        for path, name in sorted(unique, key=most_likely_indexed_first):
            best_names.setdefault(path, name)
        return list(best_names.items())[:_MAX_CANARIES]


def rare_word_canaries(documents: Collection[Document]) -> list[tuple[str, str]]:
    """Returns canaries for a corpus without definitions: the longest word that only one document has."""
    words_by_path = {document.id: set(WORD.findall(document.text)) for document in documents}
    counts = Counter(word.lower() for words in words_by_path.values() for word in words)
    canaries = []
    for path, words in words_by_path.items():
        unique = [word for word in words if counts[word.lower()] == 1 and word.isalpha()]
        if unique:
            canaries.append((path, max(sorted(unique), key=len)))
    return canaries[:_MAX_CANARIES]

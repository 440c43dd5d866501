"""Turns what a tool says into hits, and picks the names that show whether its index is ready."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from runner.contract import Corpus, Document, Hit

from ..definition_lines import definition_lines
from ..words import WORD, looks_like_code
from .extraction import ExtractedHit

BY_NAME = "resolved by name"
_CANARIES = 3


class Locator:
    def __init__(self, corpus: Corpus) -> None:
        self._defined: dict[str, dict[str, int]] = defaultdict(dict)
        self._names: dict[str, list[str]] = {}
        self.update(corpus, [document.id for document in corpus])

    def update(self, corpus: Corpus, changed: Collection[str]) -> None:
        self._corpus, before = corpus, set()
        for path in changed:
            for name in self._names.pop(path, ()):
                self._defined[name].pop(path, None)
                before.add((path, name))
            for line, name in definition_lines(corpus[path]) if path in corpus else ():
                self._defined[name].setdefault(path, line)
                self._names.setdefault(path, []).append(name)
        self._new = [(p, n) for p in changed for n in self._names.get(p, ()) if (p, n) not in before]

    def hits(self, found: ExtractedHit, via: str) -> Iterator[Hit]:
        if found.path is not None:
            path = unquote(found.path[7:]) if found.path.startswith("file://") else found.path
            path = posixpath.normpath(path)
            yield Hit(
                path if path in self._corpus else path.removeprefix("/repo/"),
                found.start,
                found.end,
                found.name,
                via,
            )
            return
        name = re.split(r"\.|::|/|#", (found.name or "").partition("(")[0])[-1]
        places = self._defined.get(name, {})
        # A name that is defined nowhere keeps its rank, and the runner reports it.
        for path in sorted(places, key=lambda path: (self._corpus[path].is_test, path)) or [found.name or ""]:
            yield Hit(path, places.get(path), places.get(path), found.name, BY_NAME)

    def line_of(self, document: str, name: str) -> int | None:
        return self._defined.get(name, {}).get(document)

    def canaries(self) -> list[tuple[str, str]]:
        """A few documents, each with a name that only it has and that the last change brought."""
        counts = Counter(self._corpus[path].language for path, _ in self._new)

        def doubt(entry: tuple[str, str]) -> tuple[object, ...]:
            document, name = self._corpus[entry[0]], entry[1]
            is_nested = document.lines[self._defined[name][document.id] - 1][:1].isspace()
            return (
                -counts[document.language],
                document.is_test,
                is_nested,
                not looks_like_code(name),
                name[0] == "_",
                entry,
            )

        firsts: dict[str, str] = {}
        for path, name in sorted((e for e in self._new if len(self._defined[e[1]]) == 1), key=doubt):
            firsts.setdefault(path, name)
        return list(firsts.items())[:_CANARIES]


def rare_words(documents: Collection[Document]) -> list[tuple[str, str]]:
    """Canaries for a corpus that defines nothing."""
    words = {document.id: set(WORD.findall(document.text)) for document in documents}
    counts = Counter(word.lower() for found in words.values() for word in found)
    own = (
        (path, [w for w in found if counts[w.lower()] == 1 and w.isalpha()]) for path, found in words.items()
    )
    return [(path, max(sorted(found), key=len)) for path, found in own if found][:_CANARIES]

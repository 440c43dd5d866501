"""What a query names outright: files, modules and definitions."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from runner.contract import Corpus, Document

from ...definition_lines import definition_lines
from ...words import WORD, looks_like_code

_PATH = re.compile(r"[\w-]+(?:[./\\][\w-]+)+")
# Written as code: called, reached through a dot, or in backticks.
_AS_CODE = re.compile(r"\w+(?=\(|\.[^\W\d]|`)|(?<=[.`@])\w+")
_FOLDER_FILES = ("__init__", "index", "mod")
_MAX_STEPS = 12


class Mentions:
    def __init__(self, corpus: Corpus) -> None:
        self._holders: dict[str, set[str]] = defaultdict(set)
        self._keys: dict[str, set[str]] = {}
        self.update(corpus, [document.id for document in corpus])

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        for name in changed:
            for key in self._keys.pop(name, ()):
                self._holders[key].remove(name)
            if name in corpus:
                self._keys[name] = _keys(corpus[name])
                for key in self._keys[name]:
                    self._holders[key].add(name)

    def defining(self, name: str) -> set[str]:
        return set() if name.startswith("/") else self._holders.get(name, set())

    def definitions(self, query: str) -> dict[str, float]:
        """Each name shares one vote among the documents that define it."""
        as_code = set(_AS_CODE.findall(query))
        words = dict.fromkeys(WORD.findall(query))
        is_alone = len(words) == 1
        return self._votes(
            [w for w in words if is_alone or w in as_code or looks_like_code(w) or w[0].isupper()]
        )

    def paths(self, query: str) -> dict[str, float]:
        """Each path or dotted name votes for the documents that end in the most of its steps."""
        keys = []
        for written in dict.fromkeys(_PATH.findall(query)):
            steps = re.split(r"[./\\]", written)[-_MAX_STEPS:]
            # The steps after the file are its ending, or names inside it; those before may be another root.
            spans = ((first, last) for last in range(len(steps), 0, -1) for first in range(last - 1))
            keys += [next((k for a, b in spans if self._holders.get(k := "/" + "/".join(steps[a:b]))), "")]
        return self._votes(list(dict.fromkeys(keys)))

    def _votes(self, keys: Sequence[str]) -> dict[str, float]:
        votes: dict[str, float] = defaultdict(float)
        for key in keys:
            holders = self._holders.get(key, ())
            for name in holders:
                votes[name] += 1 / len(holders)
        return votes


def _keys(document: Document) -> set[str]:
    """The names that it defines and, after a slash, each ending of its path."""
    stem, ending = posixpath.splitext(document.id)
    steps = stem.split("/")
    spellings = [[*steps, ending[1:]], steps[:-1] if steps[-1] in _FOLDER_FILES else steps]
    paths = {"/" + "/".join(path[first:]) for path in spellings for first in range(len(path) - 1)}
    return paths | {name for _, name in definition_lines(document)}

"""Finds definitions by name: exactly, in another spelling, or past a typo."""

from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ...words import letters

# A long name can take two slips and still be told from the others.
_LONG_NAME = 12


class Names:
    def __init__(self, named: Iterable[tuple[int, str, str]]) -> None:
        """From each node's number, name and qualified name, best first."""
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for node, name, qualified in named:
            if name not in self._exact:
                self._spellings[letters(name)].append(name)
            self._exact[name].append(node)
            if qualified != name:
                self._exact[".".join(qualified.split(".")[-2:])].append(node)
        self._by_length: dict[int, list[str]] = defaultdict(list)
        for spelling in self._spellings:
            self._by_length[len(spelling)].append(spelling)

    def exactly(self, name: str) -> list[int]:
        return self._exact.get(name, [])

    def lookup(self, query: str) -> tuple[list[int], str]:
        """The nodes that the whole query names, and how they were matched."""
        query = query.strip().removesuffix("()").replace("::", ".")
        is_one_word = len(query.split()) == 1
        steps = query.split(".") if is_one_word else [query]
        for name in (".".join(steps[-2:]), steps[-1]):
            if name in self._exact:
                return self._exact[name], "name"
        key = letters(steps[-1])
        if key and key in self._spellings:
            return self._nodes(self._spellings[key], query), "spelling"
        return (self._nodes(self._near(key), query) if key and is_one_word else []), "typo"

    def _near(self, key: str) -> list[str]:
        for slips in (1, 2) if len(key) >= _LONG_NAME else (1,):
            near = [
                spelling
                for length in range(len(key) - slips, len(key) + slips + 1)
                for spelling, _, _ in process.extract(
                    key, self._by_length.get(length, []), scorer=OSA.distance, score_cutoff=slips, limit=None
                )
            ]
            if near:
                return [name for spelling in near for name in self._spellings[spelling]]
        return []

    def _nodes(self, names: list[str], query: str) -> list[int]:
        """The name closest to what was typed comes first."""
        typed = "_".join(query.split())
        ordered = sorted(names, key=lambda name: (OSA.distance(typed, name), name))
        return [node for name in ordered for node in self._exact[name]]

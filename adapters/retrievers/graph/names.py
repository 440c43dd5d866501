"""Finds definitions by name: exactly, in another spelling, or past a typo."""

import posixpath
import re
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ...words import letters
from .codebase import Codebase, Place
from .facts import MODULE
from .imports import module_path

# A long name can take two slips and still be told from the others.
_LONG_NAME = 12


class NameIndex:
    def __init__(self, code: Codebase) -> None:
        self._code = code
        # By the length of their letters, and then by those.
        self._spellings: dict[int, dict[str, set[str]]] = {}
        self.refresh(code.named)

    def refresh(self, names: Iterable[str]) -> None:
        """After these names may have been defined or removed."""
        for name in names:
            key = letters(name)
            by_key = self._spellings.setdefault(len(key), {})
            by_key.setdefault(key, set()).add(name)
            if name not in self._code.named:
                by_key[key].remove(name)
            if not by_key[key]:
                del by_key[key]

    def lookup(self, query: str) -> tuple[list[list[Place]], str]:
        """The definitions that the whole query names, the closest name's first, and how they were matched."""
        query = query.strip().removesuffix("()")
        is_one_word = len(query.split()) == 1
        *holders, name = re.split(r"\.|::|(?<=\w)#", query) if is_one_word else [query]
        if name in self._code.named:
            places = self._code.named[name]
            fits = {place: self._fit(place, holders) for place in places}
            best = max(fits.values())
            return [[place for place in places if fits[place] == best]], "name"
        key = letters(name)
        if key and key in self._spellings.get(len(key), ()):
            return self._places(self._spellings[len(key)][key], query), "spelling"
        return self._places(self._near(key) if key and is_one_word else (), query), "typo"

    def _fit(self, place: Place, holders: list[str]) -> tuple[int, bool]:
        """How many of the names in front are those of its classes, file and folders, innermost first."""
        if not holders:
            return 0, False
        facts = self._code.files[place[0]]
        steps = facts.qualified(place[1]).split(".")[:-1]
        is_top = facts.definitions[place[1]].parent == MODULE
        homes = (posixpath.splitext(place[0])[0], module_path(place[0], facts.language))
        paths = ([*re.split(r"[/.]", home), *steps] for home in homes)
        shared = max(len(posixpath.commonprefix([path[::-1], holders[::-1]])) for path in paths)
        return shared, is_top and not shared and holders[-1] in re.split(r"[/.]", place[0])

    def _near(self, key: str) -> list[str]:
        for slips in (1, 2) if len(key) >= _LONG_NAME else (1,):
            near = [
                name
                for length in range(len(key) - slips, len(key) + slips + 1)
                if (by_key := self._spellings.get(length))
                for spelling, _, _ in process.extract(
                    key, list(by_key), scorer=OSA.distance, score_cutoff=slips, limit=None
                )
                for name in by_key[spelling]
            ]
            if near:
                return near
        return []

    def _places(self, names: Iterable[str], query: str) -> list[list[Place]]:
        typed = "_".join(query.split())
        return [
            list(self._code.named[name]) for name in sorted(names, key=lambda n: (OSA.distance(typed, n), n))
        ]

"""Finds definitions by name: exactly, in another spelling, or despite a typo."""

import posixpath
import re
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ...words import spelling_key
from .codebase import Codebase, NodeId
from .facts import MODULE
from .imports import module_path

# A name of this length can have two typos and still be told apart from others.
_LONG_NAME = 12


class NameIndex:
    def __init__(self, code: Codebase) -> None:
        self._code = code
        # The names, by the length of their spelling key and then by the key.
        self._spellings: dict[int, dict[str, set[str]]] = {}
        self.refresh(code.by_name)

    def refresh(self, names: Iterable[str]) -> None:
        """Updates the index for names that may have been added or removed."""
        for name in names:
            key = spelling_key(name)
            by_key = self._spellings.setdefault(len(key), {})
            by_key.setdefault(key, set()).add(name)
            if name not in self._code.by_name:
                by_key[key].remove(name)
            if not by_key[key]:
                del by_key[key]

    def lookup(self, query: str) -> tuple[list[list[NodeId]], str]:
        """Treats the query as a name. Returns definitions grouped by name, closest first, and a via label."""
        query = query.strip().removesuffix("()")
        is_one_word = len(query.split()) == 1
        *qualifiers, name = re.split(r"\.|::|(?<=\w)#", query) if is_one_word else [query]
        if name in self._code.by_name:
            nodes = self._code.by_name[name]
            scores = {node: self._qualifier_score(node, qualifiers) for node in nodes}
            best = max(scores.values())
            return [[node for node in nodes if scores[node] == best]], "name"
        key = spelling_key(name)
        if key and key in self._spellings.get(len(key), ()):
            return self._definitions(self._spellings[len(key)][key], query), "spelling"
        similar = self._similar_names(key) if key and is_one_word else []
        return self._definitions(similar, query), "typo"

    def _qualifier_score(self, node: NodeId, qualifiers: list[str]) -> tuple[int, bool]:
        """Counts the qualifiers that match the node's classes, file and folders, from the innermost out.

        If none does, a top-level definition with the last qualifier anywhere in its path wins the tie.
        """
        if not qualifiers:
            return 0, False
        document, number = node
        facts = self._code.files[document]
        enclosing = facts.qualified_name(number).split(".")[:-1]
        matched = 0
        for module in (posixpath.splitext(document)[0], module_path(document, facts.language)):
            segments = [*re.split(r"[/.]", module), *enclosing]
            matched = max(matched, len(posixpath.commonprefix([segments[::-1], qualifiers[::-1]])))
        is_top_level = facts.definitions[number].parent == MODULE
        return matched, is_top_level and not matched and qualifiers[-1] in re.split(r"[/.]", document)

    def _similar_names(self, key: str) -> list[str]:
        """Returns the names that are one edit away or, for a long name with none, two edits away."""
        max_edits = 2 if len(key) >= _LONG_NAME else 1
        for edits in range(1, max_edits + 1):
            names: list[str] = []
            for length in range(len(key) - edits, len(key) + edits + 1):
                by_key = self._spellings.get(length)
                if not by_key:
                    continue
                matches = process.extract(
                    key, list(by_key), scorer=OSA.distance, score_cutoff=edits, limit=None
                )
                for spelling, _, _ in matches:
                    names += by_key[spelling]
            if names:
                return names
        return []

    def _definitions(self, names: Iterable[str], query: str) -> list[list[NodeId]]:
        query_name = "_".join(query.split())
        closest_first = sorted(names, key=lambda name: (OSA.distance(query_name, name), name))
        return [list(self._code.by_name[name]) for name in closest_first]

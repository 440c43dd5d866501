"""Every file's facts, indexed by name. Nothing here links two files, so removing one leaves no orphan."""

import posixpath
from collections.abc import Iterator
from typing import Any

from .facts import MODULE, Facts, ParsedDefinition
from .imports import module_path

# A document and the number of a definition in it, or MODULE for the whole file.
Place = tuple[str, int]


class Codebase:
    def __init__(self) -> None:
        self.files: dict[str, Facts] = {}
        self.named: dict[str, set[Place]] = {}
        # Definitions written outside their type, by `Type.name`.
        self.attached: dict[str, set[Place]] = {}
        # The files that refer to each name, and the other names under which it is imported.
        self.mentions: dict[str, set[str]] = {}
        self.aliases: dict[str, set[tuple[str, str]]] = {}
        # The files of each module, and those at or under each path.
        self.modules: dict[str, set[str]] = {}
        self.folders: dict[str, set[str]] = {}
        self.by_last_step: dict[str, set[str]] = {}

    def put(self, document: str, facts: Facts) -> None:
        self.remove(document)
        self.files[document] = facts
        for index, key, entry in self._entries(document, facts):
            if index is self.folders and key not in index:
                self.by_last_step.setdefault(last_step(key), set()).add(key)
            index.setdefault(key, set()).add(entry)

    def remove(self, document: str) -> None:
        if document not in self.files:
            return
        for index, key, entry in self._entries(document, self.files.pop(document)):
            if _discard(index, key, entry) and index is self.folders:
                _discard(self.by_last_step, last_step(key), key)

    def _entries(self, document: str, facts: Facts) -> Iterator[tuple[dict[str, set[Any]], str, object]]:
        for number, definition in enumerate(facts.definitions):
            yield self.named, definition.name, (document, number)
            if definition.owner:
                yield self.attached, f"{definition.owner}.{definition.name}", (document, number)
        for name in facts.references:
            yield self.mentions, name, document
        for statement in facts.imports:
            if statement.name and statement.alias not in ("", statement.name):
                yield self.aliases, statement.name, (statement.alias, document)
        if facts.language != "text":
            path = module_path(document, facts.language)
            yield self.modules, path, document
            while path.strip("/"):
                yield self.folders, path, document
                path = posixpath.dirname(path)

    def definition(self, place: Place) -> ParsedDefinition:
        return self.files[place[0]].definitions[place[1]]

    def qualified(self, place: Place) -> str:
        return self.files[place[0]].qualified(place[1])

    def is_method(self, place: Place) -> bool:
        definition = self.definition(place)
        is_inside = definition.parent != MODULE and self.definition((place[0], definition.parent)).is_class
        return not definition.is_class and (is_inside or bool(definition.owner))


def last_step(path: str) -> str:
    # Rust imports the folder `a-b` as `a_b`.
    return posixpath.basename(path).replace("-", "_")


def _discard(index: dict[str, set[Any]], key: str, entry: object) -> bool:
    """Returns whether the key is gone with it."""
    index.get(key, set()).discard(entry)
    return not index.get(key) and index.pop(key, None) is not None

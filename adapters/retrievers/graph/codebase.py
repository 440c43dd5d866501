"""Indexes every file's facts by name. It stores no links between files, so removals leave nothing stale."""

import posixpath
from collections.abc import Iterator
from typing import Any

from .facts import MODULE, FileFacts, ParsedDefinition
from .imports import module_path

# A document id and the index of a definition in it, or MODULE for the whole file.
NodeId = tuple[str, int]


class Codebase:
    def __init__(self) -> None:
        self.files: dict[str, FileFacts] = {}
        self.by_name: dict[str, set[NodeId]] = {}
        # Definitions that are written outside their type, such as Go methods, by `Type.name`.
        self.attached: dict[str, set[NodeId]] = {}
        # For each name: the files that refer to it, and each (alias, file) under which it is imported.
        self.mentions: dict[str, set[str]] = {}
        self.aliases: dict[str, set[tuple[str, str]]] = {}
        # The files of each module, and the files at or under each path.
        self.modules: dict[str, set[str]] = {}
        self.folders: dict[str, set[str]] = {}
        # The keys of `folders`, by their last segment.
        self.by_last_segment: dict[str, set[str]] = {}

    def put(self, document: str, facts: FileFacts) -> None:
        self.remove(document)
        self.files[document] = facts
        for index, key, entry in self._entries(document, facts):
            if index is self.folders and key not in index:
                self.by_last_segment.setdefault(last_segment(key), set()).add(key)
            index.setdefault(key, set()).add(entry)

    def remove(self, document: str) -> None:
        if document not in self.files:
            return
        for index, key, entry in self._entries(document, self.files.pop(document)):
            if _discard(index, key, entry) and index is self.folders:
                _discard(self.by_last_segment, last_segment(key), key)

    def _entries(self, document: str, facts: FileFacts) -> Iterator[tuple[dict[str, set[Any]], str, object]]:
        """Yields the index, key and entry of everything that the file adds to the indexes."""
        for number, definition in enumerate(facts.definitions):
            yield self.by_name, definition.name, (document, number)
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

    def definition(self, node: NodeId) -> ParsedDefinition:
        return self.files[node[0]].definitions[node[1]]

    def qualified_name(self, node: NodeId) -> str:
        return self.files[node[0]].qualified_name(node[1])

    def is_method(self, node: NodeId) -> bool:
        definition = self.definition(node)
        is_in_class = definition.parent != MODULE and self.definition((node[0], definition.parent)).is_class
        return not definition.is_class and (is_in_class or bool(definition.owner))


def last_segment(path: str) -> str:
    # Rust imports the folder `a-b` as `a_b`.
    return posixpath.basename(path).replace("-", "_")


def _discard(index: dict[str, set[Any]], key: str, entry: object) -> bool:
    """Removes an entry. Returns True if it was the key's last, in which case the key is removed too."""
    if key not in index:
        return False
    index[key].discard(entry)
    if index[key]:
        return False
    del index[key]
    return True

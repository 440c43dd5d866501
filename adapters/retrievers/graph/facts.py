"""The definitions, references, bindings and imports of one file, before any name is resolved."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# A scope is the index of a definition in its file. This one is the top level, outside every definition.
MODULE = -1
# A function's return values are stored as bindings of this name.
RETURN = "return"


class ParsedDefinition(NamedTuple):
    name: str
    is_class: bool
    start: int
    end: int
    # The number of the enclosing definition in this file, or MODULE.
    parent: int
    # The type that it belongs to, if it is written outside that type, as a Go method is.
    owner: str = ""
    is_property: bool = False


class Import(NamedTuple):
    # The name that it binds in the importing file; `*` for all of the module's names.
    alias: str
    # A path without its extension. With a leading `/` it starts at the corpus root; otherwise at any folder.
    module: str
    # The name that it takes from the module; empty for the module itself.
    name: str
    line: int = 0


# A large corpus has a million references and bindings, so they are plain tuples.
# (line, expression, kind), where kind is "call", "base" or "member".
Reference = tuple[int, str, str]
# (name, line, expression, is_type). A field's name starts with a dot. The expression is a value or a type.
Binding = tuple[str, int, str, bool]


@dataclass
class FileFacts:
    language: str = "text"
    definitions: list[ParsedDefinition] = field(default_factory=list)
    # Keyed by the last name in each expression.
    references: dict[str, list[Reference]] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    # The line and expression of each base class, in source order.
    base_expressions: list[tuple[int, str]] = field(default_factory=list)

    def scope_at(self, line: int) -> int:
        return self._scope_by_line[line] if line < len(self._scope_by_line) else MODULE

    def enclosing_class(self, scope: int) -> int:
        while scope != MODULE and not self.definitions[scope].is_class:
            scope = self.definitions[scope].parent
        return scope

    def qualified_name(self, scope: int) -> str:
        names = []
        while scope != MODULE:
            definition = self.definitions[scope]
            names += [definition.name, definition.owner]
            scope = definition.parent
        return ".".join(filter(None, reversed(names)))

    @cached_property
    def _scope_by_line(self) -> list[int]:
        scopes = [MODULE] * (1 + max((definition.end for definition in self.definitions), default=0))
        for number, definition in enumerate(self.definitions):
            scopes[definition.start : definition.end + 1] = [number] * (definition.end + 1 - definition.start)
        return scopes

    @cached_property
    def members(self) -> dict[int, dict[str, list[int]]]:
        """Each scope's definitions, by name."""
        members: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for number, definition in enumerate(self.definitions):
            members[definition.parent].setdefault(definition.name, []).append(number)
        return dict(members)

    @cached_property
    def aliases(self) -> set[str]:
        return {statement.alias for statement in self.imports}

    @cached_property
    def owners(self) -> set[str]:
        return {definition.owner for definition in self.definitions}

    @cached_property
    def bases(self) -> dict[int, list[str]]:
        bases: dict[int, list[str]] = defaultdict(list)
        for line, text in self.base_expressions:
            bases[self.enclosing_class(self.scope_at(line))].append(text)
        return dict(bases)

    @cached_property
    def bindings_by_name(self) -> dict[tuple[int, str], list[Binding | Import]]:
        """The bindings and imports of each (scope, name). A field belongs to the scope of its class."""
        by_name: dict[tuple[int, str], list[Binding | Import]] = defaultdict(list)
        for statement in self.imports:
            by_name[self.scope_at(statement.line), statement.alias].append(statement)
        for binding in self.bindings:
            name, line, _, _ = binding
            scope = self.scope_at(line)
            if name[0] == ".":
                scope = self.enclosing_class(scope)
            by_name[scope, name].append(binding)
        return dict(by_name)

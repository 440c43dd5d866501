"""What one file says, before any name in it is resolved."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# The number of a file's own scope, outside every definition.
MODULE = -1
# The name under which a function's results are bound.
RETURN = "return"


class ParsedDefinition(NamedTuple):
    name: str
    is_class: bool
    start: int
    end: int
    # The number of the enclosing definition in this file, or MODULE.
    parent: int
    # The type that it belongs to although it is written outside it, as with a Go method.
    owner: str = ""
    is_property: bool = False


class Import(NamedTuple):
    # The name it binds here; `*` for all of the module's.
    alias: str
    # A path without its ending. A leading `/` means from the corpus root; else any folder may be the root.
    module: str
    # What it takes from the module; empty for the module itself.
    name: str
    line: int = 0


# There are a million of these in a large corpus, so they are plain tuples.
# A line, an expression, and whether that is a `call`, a `base` or a plain `member`.
Reference = tuple[int, str, str]
# A name (`.name` for a field), a line, and the expression of its value or, if the flag is set, of its type.
Binding = tuple[str, int, str, bool]


@dataclass
class Facts:
    language: str = "text"
    definitions: list[ParsedDefinition] = field(default_factory=list)
    # By the last name in each expression.
    references: dict[str, list[Reference]] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    # Each base class's line and expression, in the order written.
    written_bases: list[tuple[int, str]] = field(default_factory=list)

    def scope_at(self, line: int) -> int:
        return self._scopes[line] if line < len(self._scopes) else MODULE

    def class_around(self, scope: int) -> int:
        while scope != MODULE and not self.definitions[scope].is_class:
            scope = self.definitions[scope].parent
        return scope

    def qualified(self, scope: int) -> str:
        steps = []
        while scope != MODULE:
            definition = self.definitions[scope]
            steps += [definition.name, definition.owner]
            scope = definition.parent
        return ".".join(filter(None, reversed(steps)))

    @cached_property
    def _scopes(self) -> list[int]:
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
        for line, text in self.written_bases:
            bases[self.class_around(self.scope_at(line))].append(text)
        return dict(bases)

    @cached_property
    def bound(self) -> dict[tuple[int, str], list[Binding | Import]]:
        """What each name in each scope is set to. A field is filed under its class."""
        bound: dict[tuple[int, str], list[Binding | Import]] = defaultdict(list)
        for statement in self.imports:
            bound[self.scope_at(statement.line), statement.alias].append(statement)
        for binding in self.bindings:
            name, scope = binding[0], self.scope_at(binding[1])
            bound[self.class_around(scope) if name[0] == "." else scope, name].append(binding)
        return dict(bound)

    @cached_property
    def uses(self) -> dict[int, list[tuple[str, Reference]]]:
        """Each scope's references, in order. A base is filed under its class."""
        uses: dict[int, list[tuple[str, Reference]]] = defaultdict(list)
        for name, references in self.references.items():
            for reference in references:
                scope = self.scope_at(reference[0])
                uses[self.class_around(scope) if reference[2] == "base" else scope].append((name, reference))
        return {scope: sorted(found, key=lambda use: use[1][0]) for scope, found in uses.items()}

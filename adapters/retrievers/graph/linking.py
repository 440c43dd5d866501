"""Joins the files' facts into one graph, resolving names through scopes, imports and inheritance."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .imports import Import
from .parsing import MODULE, Facts

# Re-exports and class hierarchies can loop.
_MAX_HOPS = 8
_SELF = ("self", "cls", "this")
_SUPER = ("super()", "super")


class Node(NamedTuple):
    """A definition or, with an empty name, a whole file."""

    document: str
    name: str
    qualified: str
    start: int
    end: int
    parent: int | None
    is_class: bool


class Edge(NamedTuple):
    source: int
    relation: str
    target: int


class Linker:
    def __init__(self, files: Mapping[str, Facts]) -> None:
        self.nodes: list[Node] = []
        self._facts: dict[int, Facts] = {}
        self._members: dict[int, dict[str, int]] = defaultdict(dict)
        self._bases: dict[int, list[int]] = defaultdict(list)
        self._modules: dict[str, list[int]] = defaultdict(list)
        self._paths: dict[int, str] = {}
        self._methods: dict[str, list[int]] = defaultdict(list)
        for document, facts in files.items():
            self._add_file(document, facts)
        self._imports = {file: {i.alias: i for i in facts.imports} for file, facts in self._facts.items()}

    def _add_file(self, document: str, facts: Facts) -> None:
        file = len(self.nodes)
        self.nodes.append(Node(document, "", "", 0, 0, None, False))
        self._facts[file] = facts
        path = "/" + posixpath.splitext(document)[0]
        path = self._paths[file] = path.removesuffix("/__init__").removesuffix("/index") or "/"
        self._modules[path].append(file)
        steps = path.split("/")[1:]
        for first in range(len(steps)):
            self._modules["/".join(steps[first:])].append(file)
        for definition in facts.definitions:
            parent, number = file + 1 + definition.parent, len(self.nodes)
            qualified = f"{self.nodes[parent].qualified}.{definition.name}".lstrip(".")
            self.nodes.append(
                Node(
                    document,
                    definition.name,
                    qualified,
                    definition.start,
                    definition.end,
                    parent,
                    definition.is_class,
                )
            )
            self._members[parent][definition.name] = number
            if self.nodes[parent].is_class:
                self._methods[definition.name].append(number)

    def edges(self) -> Iterator[Edge]:
        for number, node in enumerate(self.nodes):
            if node.parent is not None:
                yield Edge(node.parent, "contains", number)
        for file, facts in self._facts.items():
            for statement in facts.imports:
                if (target := self._imported(file, statement, 0)) is not None:
                    yield Edge(file, "imports", target)
        # Bases first: calls on `self` are resolved through them.
        for wants_bases in (True, False):
            for file, facts in self._facts.items():
                for reference in facts.references:
                    if reference.is_base != wants_bases:
                        continue
                    owner = file + reference.owner - MODULE
                    scope = self.nodes[owner].parent if wants_bases else owner
                    target = self._resolve(file, file if scope is None else scope, reference.dotted)
                    if target is not None and target != owner:
                        if wants_bases:
                            self._bases[owner].append(target)
                        yield Edge(owner, "inherits" if wants_bases else "calls", target)

    def _resolve(self, file: int, scope: int, dotted: str) -> int | None:
        first, *rest = dotted.split(".")
        if rest and first in _SUPER:
            bases = self._bases.get(self._enclosing_class(scope) or MODULE, ())
            return next((m for base in bases if (m := self._member(base, rest[0], 0)) is not None), None)
        found = (
            self._enclosing_class(scope) if rest and first in _SELF else self._in_scope(file, scope, first)
        )
        for name in rest:
            found = None if found is None else self._member(found, name, 0)
        if found is None and rest and first not in self._imports[file]:
            # The receiver's type is unknown, but only one class has such a method.
            methods = self._methods.get(rest[-1], ())
            return methods[0] if len(methods) == 1 else None
        return found

    def _enclosing_class(self, scope: int | None) -> int | None:
        while scope is not None and not self.nodes[scope].is_class:
            scope = self.nodes[scope].parent
        return scope

    def _in_scope(self, file: int, scope: int, name: str) -> int | None:
        at: int | None = scope
        while at is not None and at != file:
            # A method does not see its class's other members by their bare names.
            if (at == scope or not self.nodes[at].is_class) and name in self._members.get(at, ()):
                return self._members[at][name]
            at = self.nodes[at].parent
        return self._global(file, name, 0)

    def _global(self, file: int, name: str, hops: int) -> int | None:
        if name in self._members.get(file, ()):
            return self._members[file][name]
        if name in self._imports[file]:
            return self._imported(file, self._imports[file][name], hops + 1)
        if "*" in self._imports[file]:
            for statement in self._facts[file].imports:
                if statement.alias == "*":
                    found = self._imported(file, statement._replace(name=name), hops + 2)
                    if found is not None:
                        return found
        return None

    def _member(self, node: int, name: str, hops: int) -> int | None:
        if hops > _MAX_HOPS:
            return None
        if node in self._facts:
            found = self._global(node, name, hops)
            return self._module(posixpath.join(self._paths[node], name)) if found is None else found
        if name in self._members.get(node, ()):
            return self._members[node][name]
        inherited = (self._member(base, name, hops + 1) for base in self._bases.get(node, ()))
        return next((member for member in inherited if member is not None), None)

    def _imported(self, file: int, statement: Import, hops: int) -> int | None:
        module = self._module(statement.module)
        if not statement.name:
            return module
        found = None if module is None or module == file else self._member(module, statement.name, hops)
        return self._module(posixpath.join(statement.module, statement.name)) if found is None else found

    def _module(self, path: str) -> int | None:
        """Of the files that the path can mean, the one nearest the root. None lies inside another package."""
        for file in sorted(self._modules.get(path, ()), key=lambda file: len(self._paths[file])):
            above = self._paths[file].removesuffix(path).rstrip("/")
            if path.startswith("/") or not above or above not in self._modules:
                return file
        return None

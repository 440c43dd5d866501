"""Resolves a bare name: through enclosing scopes, imports, and each language's own rules."""

import posixpath
from collections.abc import Callable, Iterator
from typing import Protocol

from .codebase import Codebase
from .facts import MODULE, Binding, Import
from .modules import Modules, shared_steps
from .values import FOREIGN, Kind, Value, Values, declared, distinct

_SELF: dict[str, Kind] = {
    "self": "instance",
    "this": "instance",
    "cls": "held",
    "Self": "held",
    "super": "bases",
}
# Languages in which a method sees its class's members by their bare names.
_IMPLICIT_SELF = ("java", "c", "cpp")
_LINKED = ("c", "cpp")
_BUILT_IN = {
    "str",
    "bytes",
    "int",
    "float",
    "list",
    "dict",
    "set",
    "tuple",
    "open",
    "sorted",
    "std",
    "string",
}


class ValueResolver(Protocol):
    """What scopes need from the resolver, which calls back into them."""

    @property
    def named(self) -> Callable[[str, int, str, int], Values]: ...

    @property
    def member(self) -> Callable[[Value, str, int], Values]: ...

    def evaluate(self, document: str, scope: int, text: str, hops: int) -> Values: ...

    def instances(self, document: str, scope: int, text: str, hops: int) -> Values: ...


class Scopes:
    """`hops` bounds every search, since re-exports and assignments can loop."""

    def __init__(self, code: Codebase, resolver: ValueResolver) -> None:
        self._code, self._resolver, self._modules = code, resolver, Modules(code)

    def lookup(self, document: str, scope: int, name: str, hops: int) -> Values:
        facts = self._code.files[document]
        if name in _SELF and (own := self._own_class(document, scope, hops)):
            return tuple(v if v.kind == "holder" else v._replace(kind=_SELF[name]) for v in own)
        at = scope
        while at != MODULE:
            definition = facts.definitions[at]
            if (at == scope or not definition.is_class) and (
                found := self.local(document, at, name, hops)
            ) is not None:
                return found
            if facts.language in _IMPLICIT_SELF and (definition.is_class or definition.owner):
                own = self._own_class(document, at, hops)
                if found := distinct(
                    m for value in own for m in self._resolver.member(value, name, hops - 1) if m != FOREIGN
                ):
                    return found
            at = definition.parent
        return self._top_level(document, name, hops) or self._elsewhere(document, name, hops)

    def local(self, document: str, scope: int, name: str, hops: int) -> Values | None:
        """None if the scope does not bind the name, and nothing if it does but to something unknown."""
        facts = self._code.files[document]
        numbers = [n for n in facts.members.get(scope, {}).get(name, ()) if not facts.definitions[n].owner]
        if numbers:
            return declared((document, number) for number in numbers)
        bound = facts.bound.get((scope, name))
        return None if bound is None else self.bound_values(document, bound, hops)

    def bound_values(self, document: str, bound: list[Binding | Import], hops: int) -> Values:
        """What is imported, or else the declared type, or else all that is assigned."""
        if imports := [entry for entry in bound if isinstance(entry, Import)]:
            return distinct(
                value for statement in imports for value in self.imported(document, statement, hops)
            )
        facts, resolver = self._code.files[document], self._resolver
        bindings = [entry for entry in bound if not isinstance(entry, Import)]
        for wants_types, read in ((True, resolver.instances), (False, resolver.evaluate)):
            found = distinct(
                value._replace(kind="held") if value.kind == "declared" else value
                for _, line, text, is_type in bindings
                if is_type == wants_types and text
                for value in read(document, facts.scope_at(line), text, hops - 1)
            )
            if found:
                return found
        return ()

    def imported(self, document: str, statement: Import, hops: int) -> Values:
        modules = [Value("module", path) for path in self._modules.find(statement.module, document)]
        if not modules and statement.name and "/" in statement.module and hops > 0:
            # Java and Rust import from classes as they do from modules.
            above, name = posixpath.split(statement.module)
            modules = list(self.imported(document, Import(name, above, name), hops - 1))
        if not statement.name or not modules:
            return tuple(modules) or (FOREIGN,)
        return distinct(
            v for module in modules for v in self._resolver.member(module, statement.name, hops - 1)
        )

    def exported(self, path: str, name: str, hops: int) -> Values:
        """A module's member: a name in one of its files, or else a module inside it."""
        documents = self._code.modules.get(path, set())
        if len(documents) > 1:
            # In a package of many files, one file's imports are not the package's.
            documents = {d for d in documents if self._binds(d, name)}
        found = distinct(v for document in sorted(documents) for v in self._top_level(document, name, hops))
        inner = posixpath.join(path, name)
        return found or ((Value("module", inner),) if inner in self._code.folders else ())

    def _binds(self, document: str, name: str) -> bool:
        facts = self._code.files[document]
        is_private = facts.language in ("go", "java")
        bound = [b for b in facts.bound.get((MODULE, name), ()) if not (is_private and isinstance(b, Import))]
        return (
            bool(bound) or name in facts.members.get(MODULE, ()) or facts.language in ("python", "typescript")
        )

    def _top_level(self, document: str, name: str, hops: int) -> Values:
        facts = self._code.files[document]
        if (found := self.local(document, MODULE, name, hops)) is not None:
            return found or self._holder(document, name)
        for statement in facts.bound.get((MODULE, "*"), ()) if hops > 0 else ():
            assert isinstance(statement, Import)
            if found := tuple(
                v for v in self.imported(document, statement._replace(name=name), hops - 1) if v != FOREIGN
            ):
                return found
        return ()

    def _elsewhere(self, document: str, name: str, hops: int) -> Values:
        facts = self._code.files[document]
        if facts.language == "rust":
            # Inside `mod tests { use super::*; }` and in paths, modules are named without an import.
            if paths := self._modules.find(name, document):
                return (Value("module", paths[0]),)
        elif facts.language == "java":
            if found := self.exported(posixpath.dirname(f"/{document}"), name, hops - 1):
                return found
        elif facts.language in _LINKED and (places := sorted(self._linkable(name))):
            # As the linker sees it: one name, one definition. Of several programs, the nearest.
            nearest = max(places, key=lambda place: (place[0] == document, shared_steps(place[0], document)))
            return declared(place for place in places if place[0] == nearest[0])
        return self._holder(document, name) or ((FOREIGN,) if name in _BUILT_IN else ())

    def _linkable(self, name: str) -> Iterator[tuple[str, int]]:
        for place in self._code.named.get(name, ()):
            definition = self._code.definition(place)
            is_free = definition.parent == MODULE and definition.owner not in self._code.named
            if is_free and self._code.files[place[0]].language in _LINKED:
                yield place

    def _holder(self, document: str, name: str) -> Values:
        return (Value("holder", document, name=name),) if name in self._code.files[document].owners else ()

    def _own_class(self, document: str, scope: int, hops: int) -> Values:
        definitions = self._code.files[document].definitions
        while scope != MODULE:
            if definitions[scope].is_class:
                return (Value("instance", document, scope),)
            if owner := definitions[scope].owner:
                found = self._resolver.named(document, MODULE, owner, hops - 1)
                classes = tuple(
                    v for v in found if v.kind == "declared" and self._code.definition(v.place).is_class
                )
                return classes or self._holder(document, owner)
            scope = definitions[scope].parent
        return ()

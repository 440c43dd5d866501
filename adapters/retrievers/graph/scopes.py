"""Resolves a bare name through enclosing scopes, imports and each language's own rules."""

import posixpath
from collections.abc import Callable, Iterator
from typing import Protocol

from .codebase import Codebase
from .facts import MODULE, Binding, Import
from .modules import ModuleFinder, common_prefix_length
from .values import EXTERNAL, Kind, Value, Values, declared_values, distinct

_SELF_KINDS: dict[str, Kind] = {
    "self": "instance",
    "this": "instance",
    "cls": "assigned",
    "Self": "assigned",
    "super": "super",
}
# Languages in which a method can refer to its class's members by their bare names.
_IMPLICIT_SELF_LANGUAGES = ("java", "c", "cpp")
# Languages in which a linker connects names across files without an import.
_LINKED_LANGUAGES = ("c", "cpp")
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
    """The part of Resolver that ScopeResolver needs. The two call each other."""

    @property
    def resolve_name(self) -> Callable[[str, int, str, int], Values]: ...

    @property
    def resolve_member(self) -> Callable[[Value, str, int], Values]: ...

    def evaluate(self, document: str, scope: int, text: str, hops: int) -> Values: ...

    def instances(self, document: str, scope: int, text: str, hops: int) -> Values: ...


class ScopeResolver:
    """`hops` limits the depth of every search, because re-exports and assignments can form cycles."""

    def __init__(self, code: Codebase, resolver: ValueResolver) -> None:
        self._code = code
        self._resolver = resolver
        self._modules = ModuleFinder(code)

    def lookup(self, document: str, scope: int, name: str, hops: int) -> Values:
        facts = self._code.files[document]
        if name in _SELF_KINDS and (classes := self._self_class(document, scope, hops)):
            kind = _SELF_KINDS[name]
            return tuple(value if value.kind == "owner" else value._replace(kind=kind) for value in classes)
        current = scope
        while current != MODULE:
            definition = facts.definitions[current]
            # Names in a class body are not visible from the scopes nested in it.
            if current == scope or not definition.is_class:
                local = self.lookup_local(document, current, name, hops)
                if local is not None:
                    return local
            if facts.language in _IMPLICIT_SELF_LANGUAGES and (definition.is_class or definition.owner):
                members = distinct(
                    member
                    for value in self._self_class(document, current, hops)
                    for member in self._resolver.resolve_member(value, name, hops - 1)
                    if member != EXTERNAL
                )
                if members:
                    return members
            current = definition.parent
        return self._lookup_top_level(document, name, hops) or self._lookup_unimported(document, name, hops)

    def lookup_local(self, document: str, scope: int, name: str, hops: int) -> Values | None:
        """Returns None if the scope does not bind the name, and no values if it binds something unknown."""
        facts = self._code.files[document]
        members = facts.members.get(scope, {}).get(name, ())
        nodes = [(document, number) for number in members if not facts.definitions[number].owner]
        if nodes:
            return declared_values(nodes)
        bindings = facts.bindings_by_name.get((scope, name))
        return None if bindings is None else self.resolve_bindings(document, bindings, hops)

    def resolve_bindings(self, document: str, entries: list[Binding | Import], hops: int) -> Values:
        """Returns the imported values if there are imports, else the declared type, else all assignments."""
        imports = [entry for entry in entries if isinstance(entry, Import)]
        if imports:
            return distinct(
                value for statement in imports for value in self.resolve_import(document, statement, hops)
            )
        facts = self._code.files[document]
        bindings = [entry for entry in entries if not isinstance(entry, Import)]
        for use_types, resolve in ((True, self._resolver.instances), (False, self._resolver.evaluate)):
            values = []
            for _, line, text, is_type in bindings:
                if is_type == use_types and text:
                    for value in resolve(document, facts.scope_at(line), text, hops - 1):
                        values.append(value._replace(kind="assigned") if value.kind == "declared" else value)
            if values:
                return distinct(values)
        return ()

    def resolve_import(self, document: str, statement: Import, hops: int) -> Values:
        modules = [Value("module", path) for path in self._modules.find(statement.module, document)]
        if not modules and statement.name and "/" in statement.module and hops > 0:
            # Java and Rust can import from a class as well as from a module.
            parent, name = posixpath.split(statement.module)
            modules = list(self.resolve_import(document, Import(name, parent, name), hops - 1))
        if not modules:
            return (EXTERNAL,)
        if not statement.name:
            return tuple(modules)
        return distinct(
            value
            for module in modules
            for value in self._resolver.resolve_member(module, statement.name, hops - 1)
        )

    def lookup_in_module(self, path: str, name: str, hops: int) -> Values:
        """Resolves a module's member: a top-level name in one of its files, or else a submodule."""
        documents = self._code.modules.get(path, set())
        if len(documents) > 1:
            # In a package of several files, one file's imports are not members of the package.
            documents = {document for document in documents if self._may_export(document, name)}
        values = distinct(
            value for document in sorted(documents) for value in self._lookup_top_level(document, name, hops)
        )
        if values:
            return values
        submodule = posixpath.join(path, name)
        return (Value("module", submodule),) if submodule in self._code.folders else ()

    def _may_export(self, document: str, name: str) -> bool:
        facts = self._code.files[document]
        if facts.language in ("python", "typescript") or name in facts.members.get(MODULE, ()):
            return True
        entries = facts.bindings_by_name.get((MODULE, name), ())
        if facts.language in ("go", "java"):
            # Imports in these languages are private to their file.
            return any(not isinstance(entry, Import) for entry in entries)
        return bool(entries)

    def _lookup_top_level(self, document: str, name: str, hops: int) -> Values:
        local = self.lookup_local(document, MODULE, name, hops)
        if local is not None:
            return local or self._owner_value(document, name)
        if hops <= 0:
            return ()
        for wildcard in self._code.files[document].bindings_by_name.get((MODULE, "*"), ()):
            assert isinstance(wildcard, Import)
            imported = self.resolve_import(document, wildcard._replace(name=name), hops - 1)
            values = tuple(value for value in imported if value != EXTERNAL)
            if values:
                return values
        return ()

    def _lookup_unimported(self, document: str, name: str, hops: int) -> Values:
        """Resolves a name that the language makes visible without an import."""
        language = self._code.files[document].language
        if language == "rust":
            # Modules are named without an import in paths, and inside `mod tests { use super::*; }`.
            if paths := self._modules.find(name, document):
                return (Value("module", paths[0]),)
        elif language == "java":
            if values := self.lookup_in_module(posixpath.dirname(f"/{document}"), name, hops - 1):
                return values
        elif language in _LINKED_LANGUAGES and (nodes := sorted(self._linkable_definitions(name))):
            # A linker allows one definition of a name. If several programs define it, use the nearest.
            nearest = max(
                nodes, key=lambda node: (node[0] == document, common_prefix_length(node[0], document))
            )
            return declared_values(node for node in nodes if node[0] == nearest[0])
        if owner := self._owner_value(document, name):
            return owner
        return (EXTERNAL,) if name in _BUILT_IN else ()

    def _linkable_definitions(self, name: str) -> Iterator[tuple[str, int]]:
        for node in self._code.by_name.get(name, ()):
            definition = self._code.definition(node)
            is_global = definition.parent == MODULE and definition.owner not in self._code.by_name
            if is_global and self._code.files[node[0]].language in _LINKED_LANGUAGES:
                yield node

    def _owner_value(self, document: str, name: str) -> Values:
        return (Value("owner", document, name=name),) if name in self._code.files[document].owners else ()

    def _self_class(self, document: str, scope: int, hops: int) -> Values:
        """Returns the class that `self` or `this` refers to in the scope."""
        definitions = self._code.files[document].definitions
        while scope != MODULE:
            if definitions[scope].is_class:
                return (Value("instance", document, scope),)
            if owner := definitions[scope].owner:
                classes = tuple(
                    value
                    for value in self._resolver.resolve_name(document, MODULE, owner, hops - 1)
                    if value.kind == "declared" and self._code.definition(value.node).is_class
                )
                return classes or self._owner_value(document, owner)
            scope = definitions[scope].parent
        return ()

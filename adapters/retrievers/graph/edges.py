"""The graph's edges, which are resolved lazily."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .codebase import Codebase, NodeId
from .facts import MODULE, FileFacts, Reference
from .resolver import MAX_HOPS, Resolver

# Built-in types also have these methods, so being the only match in the corpus proves nothing.
_BUILT_IN_METHODS = {name for kind in (str, list, dict, set, bytes) for name in dir(kind)}
_BUILT_IN_METHODS |= {"read", "write", "close"}


class Use(NamedTuple):
    source: NodeId
    line: int
    # "calls", "inherits", or "guess" for a call on a value of unknown type that only one method matches.
    relation: str
    target: NodeId


class EdgeResolver:
    """Caches its results, so it must be replaced whenever the codebase changes."""

    def __init__(self, code: Codebase, guess: bool) -> None:
        self._code = code
        self._resolver = Resolver(code)
        self._guess = guess
        self.outgoing = cache(self._outgoing)
        self.incoming = cache(self._incoming)
        self._cached_is_property_name = cache(self._is_property_name)
        self._cached_references_by_scope = cache(self._references_by_scope)

    def _outgoing(self, node: NodeId) -> list[Use]:
        document, number = node
        references = self._cached_references_by_scope(document).get(number, [])
        references.sort(key=lambda pair: pair[1][0])
        return [use for name, reference in references for use in self._resolve(document, name, reference)]

    def _references_by_scope(self, document: str) -> dict[int, list[tuple[str, Reference]]]:
        """Each scope's (name, reference) pairs. A base class belongs to its subclass's scope."""
        facts = self._code.files[document]
        by_scope = defaultdict(list)
        for name in facts.references:
            for reference in self._possible_uses(facts, name):
                line, _, kind = reference
                scope = facts.scope_at(line)
                by_scope[facts.enclosing_class(scope) if kind == "base" else scope].append((name, reference))
        return by_scope

    def _possible_uses(self, facts: FileFacts, name: str) -> list[Reference]:
        """Leaves out most references: those to names from outside the corpus, and reads of plain fields."""
        if name not in self._code.by_name and name not in facts.aliases:
            return []
        if self._cached_is_property_name(name):
            return facts.references[name]
        return [reference for reference in facts.references[name] if reference[2] != "member"]

    def _incoming(self, node: NodeId) -> list[Use]:
        uses = set()
        for document, name in self._mentions(node):
            for reference in self._possible_uses(self._code.files[document], name):
                for use in self._resolve(document, name, reference):
                    if use.target == node:
                        uses.add(use)
        return sorted(uses)

    def has_few_mentions(self, node: NodeId, limit: int) -> bool:
        """True if `incoming` would have to resolve at most `limit` references."""
        if len(self._code.mentions.get(self._code.definition(node).name, ())) > limit:
            return False
        files = self._code.files
        return sum(len(files[document].references[name]) for document, name in self._mentions(node)) <= limit

    def imports(self, document: str) -> Iterator[NodeId]:
        for statement in self._code.files[document].imports:
            if not statement.alias:
                continue
            for value in self._resolver.scopes.resolve_import(document, statement, MAX_HOPS):
                if value.kind == "declared":
                    yield value.node
                elif value.kind == "module":
                    yield from ((other, MODULE) for other in sorted(self._code.modules.get(value.path, ())))

    def _mentions(self, node: NodeId) -> Iterator[tuple[str, str]]:
        """Yields each file that may refer to a definition, with the name or alias that it would use."""
        names = [self._code.definition(node).name]
        # The loop also visits the aliases that it appends.
        for name in names:
            yield from ((document, name) for document in self._code.mentions.get(name, ()))
            names += sorted({alias for alias, _ in self._code.aliases.get(name, ())} - set(names))

    def _resolve(self, document: str, name: str, reference: Reference) -> Iterator[Use]:
        line, _, kind = reference
        facts = self._code.files[document]
        targets, is_receiver_unknown = self._resolver.targets(document, reference)
        relation = "calls"
        scope = facts.scope_at(line)
        if kind == "base":
            relation = "inherits"
            scope = facts.enclosing_class(scope)
        if is_receiver_unknown and self._guess and kind == "call" and name not in _BUILT_IN_METHODS:
            methods = [node for node in self._code.by_name.get(name, ()) if self._code.is_method(node)]
            if len(methods) == 1 and self._code.files[methods[0][0]].language == facts.language:
                targets = methods
                relation = "guess"
        for target in targets:
            # Reading a property calls it; reading any other member does not.
            if kind != "member" or self._code.definition(target).is_property:
                yield Use((document, scope), line, relation, target)

    def _is_property_name(self, name: str) -> bool:
        return any(self._code.definition(node).is_property for node in self._code.by_name.get(name, ()))

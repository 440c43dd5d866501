"""Resolves an expression to its possible values, following members, calls and inheritance."""

from functools import cache

from .codebase import Codebase, NodeId
from .expressions import CALL, Chain, expression_chains, type_chains
from .facts import MODULE, RETURN, Reference
from .scopes import ScopeResolver
from .values import EXTERNAL, Value, Values, declared_values, distinct

# Enough to follow an import of a re-export of a factory whose result has a typed field.
MAX_HOPS = 12


class Resolver:
    """Caches its results, so it must be replaced whenever the codebase changes.

    The cache keys include `hops`, so that no result depends on the order of earlier queries.
    """

    def __init__(self, code: Codebase) -> None:
        self._code = code
        self.scopes = ScopeResolver(code, self)
        self.resolve_name = cache(self._resolve_name)
        self.resolve_member = cache(self._resolve_member)
        self._cached_bases = cache(self._bases)
        self._cached_return_values = cache(self._return_values)

    def targets(self, document: str, reference: Reference) -> tuple[list[NodeId], bool]:
        """Returns the definitions that a reference refers to, and whether its receiver's type is unknown."""
        line, text, kind = reference
        facts = self._code.files[document]
        scope = facts.scope_at(line)
        if kind == "base":
            subclass = facts.enclosing_class(scope)
            scope = MODULE if subclass == MODULE else facts.definitions[subclass].parent
        chains = type_chains(text) if kind == "base" else expression_chains(text)
        if not chains:
            return [], kind != "base" and not text.startswith(('"', "'", 'f"', "f'"))
        *receiver_chain, name = self._strip_namespace(document, chains[0], text)
        if receiver_chain:
            receivers = self._follow_chain(document, scope, tuple(receiver_chain), MAX_HOPS)
            if not receivers:
                return [], True
            values = self._members(receivers, name, MAX_HOPS)
        else:
            values = self.resolve_name(document, scope, name, MAX_HOPS)
        nodes = [value.node for value in distinct(values) if value.kind == "declared"]
        # A constructor has the same name as its class, and the class is preferred.
        classes = [node for node in nodes if self._code.definition(node).is_class]
        return classes or nodes, False

    def evaluate(self, document: str, scope: int, text: str, hops: int) -> Values:
        """Returns the values that an expression may have."""
        return distinct(
            value
            for chain in expression_chains(text)
            for value in self._follow_chain(document, scope, chain, hops)
        )

    def instances(self, document: str, scope: int, text: str, hops: int) -> Values:
        """Returns the values that a type annotation allows."""
        instances = []
        for chain in type_chains(text):
            for value in self._follow_chain(
                document, scope, self._strip_namespace(document, chain, text), hops
            ):
                if instance := self._instantiate(value):
                    instances.append(instance)
        return distinct(instances)

    def _instantiate(self, value: Value) -> Value | None:
        if value.kind not in ("declared", "assigned"):
            return value if value.kind in ("external", "owner") else None
        definition = self._code.definition(value.node)
        if definition.is_class:
            return value._replace(kind="instance")
        # Inside a Java or C++ class, the class's name resolves to the constructor first.
        is_constructor = (
            definition.parent != MODULE
            and self._code.definition((value.path, definition.parent)).name == definition.name
        )
        return Value("instance", value.path, definition.parent) if is_constructor else None

    def _strip_namespace(self, document: str, chain: Chain, text: str) -> Chain:
        """Skips leading C++ qualifiers that are not classes, because namespaces are not tracked as scopes."""
        while (
            len(chain) > 1 and self._code.files[document].language in ("c", "cpp") and f"{chain[0]}::" in text
        ):
            if chain[0] == "std" or chain[0] in self._code.by_name:
                break
            chain = chain[1:]
        return chain

    def _follow_chain(self, document: str, scope: int, chain: Chain, hops: int) -> Values:
        values = self.resolve_name(document, scope, chain[0], hops)
        for step in chain[1:]:
            if step == CALL:
                values = distinct(result for value in values for result in self._call(value, hops))
            else:
                members = self._members(values, step, hops)
                values = distinct(result for member in members for result in self._read(member, hops))
        return values

    def _members(self, receivers: Values, name: str, hops: int) -> Values:
        members: Values = ()
        for receiver in receivers:
            members += self.resolve_member(receiver, name, hops)
        return members

    def _read(self, value: Value, hops: int) -> Values:
        """Returns the result of reading a member, which for a property is what the property returns."""
        is_property = value.kind == "declared" and self._code.definition(value.node).is_property
        return self._cached_return_values(value.node, hops - 1) if is_property else (value,)

    def _call(self, value: Value, hops: int) -> Values:
        if value.kind not in ("declared", "assigned"):
            return (value,) if value.kind in ("super", "external", "owner") else ()
        instance = self._instantiate(value)
        return (instance,) if instance else self._cached_return_values(value.node, hops - 1)

    def _return_values(self, node: NodeId, hops: int) -> Values:
        document, number = node
        bindings = self._code.files[document].bindings_by_name.get((number, RETURN), [])
        return self.scopes.resolve_bindings(document, bindings, hops)

    def _resolve_name(self, document: str, scope: int, name: str, hops: int) -> Values:
        return self.scopes.lookup(document, scope, name, hops) if hops > 0 else ()

    def _resolve_member(self, value: Value, name: str, hops: int) -> Values:
        if hops <= 0:
            return ()
        if value == EXTERNAL:
            return (value,)
        if value.kind == "module":
            return self.scopes.lookup_in_module(value.path, name, hops)
        if value.kind == "owner":
            return declared_values(node for node in self._attached(value.name, name) if node[0] == value.path)
        if value.kind != "super":
            own = self._own_member(value.node, name, hops)
            if own is not None:
                return own
        # An external base may or may not have the member, so a base in the corpus that has it is preferred.
        fallback: Values = ()
        for base in self._cached_bases(value.node, hops - 1):
            inherited = self.resolve_member(base, name, hops - 1)
            if inherited == (EXTERNAL,):
                fallback = inherited
            elif inherited:
                return inherited
        return fallback

    def _own_member(self, node: NodeId, name: str, hops: int) -> Values | None:
        """Resolves a member without inheritance. Returns None if the class does not bind the name."""
        document, number = node
        owner = self._code.definition(node)
        attached = [
            other
            for other in self._attached(owner.name, name)
            if Value("declared", *node) in self.resolve_name(other[0], MODULE, owner.name, hops - 1)
        ]
        if not owner.is_class:
            return declared_values(attached)
        in_body = self.scopes.lookup_local(document, number, name, hops)
        if attached or (in_body and in_body[0].kind == "declared"):
            definitions = [value for value in in_body or () if value.kind == "declared"]
            return distinct([*declared_values(attached), *definitions])
        fields = self._code.files[document].bindings_by_name.get((number, f".{name}"))
        if fields is None:
            return in_body
        return distinct([*(in_body or ()), *self.scopes.resolve_bindings(document, fields, hops)])

    def _attached(self, owner: str, name: str) -> list[NodeId]:
        """Returns the definitions of `owner.name` that are written outside their type."""
        return sorted(self._code.attached.get(f"{owner}.{name}", ()))

    def _bases(self, node: NodeId, hops: int) -> Values:
        document, number = node
        scope = self._code.definition(node).parent
        expressions = self._code.files[document].bases.get(number, ())
        bases = (base for text in expressions for base in self.instances(document, scope, text, hops))
        return distinct(base for base in bases if base.node != node)

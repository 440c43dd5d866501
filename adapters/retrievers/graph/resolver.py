"""Follows an expression step by step, through members, calls and inheritance, to what it stands for."""

from functools import cache

from .codebase import Codebase, Place
from .expressions import CALL, Chain, chains, type_chains
from .facts import MODULE, RETURN, Reference
from .scopes import Scopes
from .values import FOREIGN, Value, Values, declared, distinct

# Enough for an import of a re-export of a factory whose result has a typed field.
HOPS = 12


class Resolver:
    """Its answers hold until the codebase changes.

    They are remembered together with `hops`, so that none depends on what was asked before.
    """

    def __init__(self, code: Codebase) -> None:
        self._code, self.scopes = code, Scopes(code, self)
        self.named, self.member = cache(self._named), cache(self._member)
        self.bases, self._returned = cache(self._bases), cache(self._results)

    def targets(self, document: str, reference: Reference) -> tuple[list[Place], bool]:
        """The definitions that a reference names, and whether it is a member of a value of unknown type."""
        line, text, kind = reference
        facts = self._code.files[document]
        scope = facts.scope_at(line)
        if kind == "base":
            own = facts.class_around(scope)
            scope = MODULE if own == MODULE else facts.definitions[own].parent
        found = type_chains(text) if kind == "base" else chains(text)
        if not found:
            return [], kind != "base" and not text.startswith(('"', "'", 'f"', "f'"))
        *receiver, name = self._without_namespace(document, found[0], text)
        holders = self._follow(document, scope, tuple(receiver), HOPS) if receiver else ()
        values = (
            [v for h in holders for v in self.member(h, name, HOPS)]
            if receiver
            else self.named(document, scope, name, HOPS)
        )
        places = [value.place for value in distinct(values) if value.kind == "declared"]
        # A constructor goes by the name of its class.
        classes = [place for place in places if self._code.definition(place).is_class]
        return classes or places, bool(receiver) and not holders

    def evaluate(self, document: str, scope: int, text: str, hops: int) -> Values:
        return distinct(
            value for chain in chains(text) for value in self._follow(document, scope, chain, hops)
        )

    def instances(self, document: str, scope: int, text: str, hops: int) -> Values:
        """The values that a type annotation allows."""
        types = (
            value
            for chain in type_chains(text)
            for value in self._follow(document, scope, self._without_namespace(document, chain, text), hops)
        )
        return distinct(value for found in types if (value := self._instance(found)))

    def _instance(self, value: Value) -> Value | None:
        if value.kind not in ("declared", "held"):
            return value if value.kind in ("foreign", "holder") else None
        definition = self._code.definition(value.place)
        if definition.is_class:
            return value._replace(kind="instance")
        # Inside a Java or C++ class, its name finds the constructor first.
        is_constructor = (
            definition.parent != MODULE
            and self._code.definition((value.where, definition.parent)).name == definition.name
        )
        return Value("instance", value.where, definition.parent) if is_constructor else None

    def _without_namespace(self, document: str, chain: Chain, text: str) -> Chain:
        """C++ namespaces are not kept as scopes, so a leading name that is no class is passed over."""
        while (
            len(chain) > 1 and self._code.files[document].language in ("c", "cpp") and f"{chain[0]}::" in text
        ):
            if chain[0] == "std" or chain[0] in self._code.named:
                break
            chain = chain[1:]
        return chain

    def _follow(self, document: str, scope: int, chain: Chain, hops: int) -> Values:
        values = self.named(document, scope, chain[0], hops)
        for step in chain[1:]:
            if step == CALL:
                values = distinct(result for value in values for result in self._called(value, hops))
            else:
                members = (member for value in values for member in self.member(value, step, hops))
                values = distinct(result for member in members for result in self._read(member, hops))
        return values

    def _read(self, value: Value, hops: int) -> Values:
        is_property = value.kind == "declared" and self._code.definition(value.place).is_property
        return self._returned(value.place, hops - 1) if is_property else (value,)

    def _called(self, value: Value, hops: int) -> Values:
        if value.kind not in ("declared", "held"):
            return (value,) if value.kind in ("bases", "foreign", "holder") else ()
        instance = self._instance(value)
        return (instance,) if instance else self._returned(value.place, hops - 1)

    def _results(self, place: Place, hops: int) -> Values:
        bound = self._code.files[place[0]].bound.get((place[1], RETURN), [])
        return self.scopes.bound_values(place[0], bound, hops)

    def _named(self, document: str, scope: int, name: str, hops: int) -> Values:
        return self.scopes.lookup(document, scope, name, hops) if hops > 0 else ()

    def _member(self, value: Value, name: str, hops: int) -> Values:
        if hops <= 0 or value == FOREIGN:
            return (value,) if hops > 0 else ()
        if value.kind == "module":
            return self.scopes.exported(value.where, name, hops)
        if value.kind == "holder":
            return declared(p for p in self._attached(value.name, name) if p[0] == value.where)
        if value.kind != "bases" and (own := self._own_member(value.place, name, hops)) is not None:
            return own
        inherited = [self.member(base, name, hops - 1) for base in self.bases(value.place, hops - 1)]
        # A base from outside the corpus may or may not have it, so one inside that does comes first.
        return min(filter(None, inherited), key=lambda found: found == (FOREIGN,), default=())

    def _own_member(self, place: Place, name: str, hops: int) -> Values | None:
        (document, number), owner = place, self._code.definition(place)
        attached = [
            other
            for other in self._attached(owner.name, name)
            if Value("declared", *place) in self.named(other[0], MODULE, owner.name, hops - 1)
        ]
        if not owner.is_class:
            return declared(attached)
        own = self.scopes.local(document, number, name, hops)
        if attached or (own and own[0].kind == "declared"):
            return distinct(
                [*declared(attached), *(value for value in own or () if value.kind == "declared")]
            )
        fields = self._code.files[document].bound.get((number, f".{name}"))
        return (
            own
            if fields is None
            else distinct([*(own or ()), *self.scopes.bound_values(document, fields, hops)])
        )

    def _attached(self, owner: str, name: str) -> list[Place]:
        """The definitions of this name that are written outside their type."""
        return sorted(self._code.attached.get(f"{owner}.{name}", ()))

    def _bases(self, place: Place, hops: int) -> Values:
        (document, number), parent = place, self._code.definition(place).parent
        written = self._code.files[document].bases.get(number, ())
        found = (base for text in written for base in self.instances(document, parent, text, hops))
        return distinct(base for base in found if base.place != place)

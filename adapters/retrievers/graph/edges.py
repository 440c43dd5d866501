"""The graph's edges, resolved when they are first asked for."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .codebase import Codebase, Place
from .facts import MODULE, Reference
from .resolver import HOPS, Resolver

# A name that built-in types have too cannot be told apart by being the only one in the corpus.
_COMMON = {name for kind in (str, list, dict, set, bytes) for name in dir(kind)} | {"read", "write", "close"}


class Use(NamedTuple):
    source: Place
    line: int
    # calls or inherits; or guess, for a call on a value of unknown type that only one method fits.
    relation: str
    target: Place


class Edges:
    """Its answers hold until the codebase changes."""

    def __init__(self, code: Codebase, guess: bool) -> None:
        self._code, self._resolver, self._guess = code, Resolver(code), guess
        self.leaving, self.arriving = cache(self._leaving), cache(self._arriving)
        self._has_property = cache(self._is_a_property_name)

    def _leaving(self, place: Place) -> list[Use]:
        uses = self._code.files[place[0]].uses.get(place[1], ())
        return [use for name, reference in uses for use in self._resolve(place[0], name, reference)]

    def _arriving(self, place: Place) -> list[Use]:
        found = (
            use
            for document, name in self._mentions(place)
            for reference in self._code.files[document].references[name]
            for use in self._resolve(document, name, reference)
        )
        return sorted({use for use in found if use.target == place})

    def is_mentioned_within(self, place: Place, most: int) -> bool:
        """Whether `arriving` has at most so many references to look at."""
        if len(self._code.mentions.get(self._code.definition(place).name, ())) > most:
            return False
        return sum(len(self._code.files[d].references[name]) for d, name in self._mentions(place)) <= most

    def imports(self, document: str) -> Iterator[Place]:
        for statement in self._code.files[document].imports:
            for value in self._resolver.scopes.imported(document, statement, HOPS) if statement.alias else ():
                if value.kind == "declared":
                    yield value.place
                elif value.kind == "module":
                    yield from ((other, MODULE) for other in sorted(self._code.modules.get(value.where, ())))

    def _mentions(self, place: Place) -> Iterator[tuple[str, str]]:
        """Each file that may refer to a definition, with the name that it would use."""
        names = [self._code.definition(place).name]
        for name in names:
            yield from ((document, name) for document in self._code.mentions.get(name, ()))
            names += sorted({alias for alias, _ in self._code.aliases.get(name, ())} - set(names))

    def _resolve(self, document: str, name: str, reference: Reference) -> Iterator[Use]:
        line, _, kind = reference
        facts = self._code.files[document]
        is_known = name in self._code.named or name in facts.aliases
        if not is_known or (kind == "member" and not self._has_property(name)):
            return
        targets, is_unknown = self._resolver.targets(document, reference)
        relation, scope = "inherits" if kind == "base" else "calls", facts.scope_at(line)
        if is_unknown and self._guess and kind == "call" and name not in _COMMON:
            methods = [p for p in self._code.named.get(name, ()) if self._code.is_method(p)]
            if len(methods) == 1 and self._code.files[methods[0][0]].language == facts.language:
                targets, relation = methods, "guess"
        for target in targets:
            # Reading a property runs it; reading any other member does not.
            if kind != "member" or self._code.definition(target).is_property:
                yield Use(
                    (document, facts.class_around(scope) if kind == "base" else scope), line, relation, target
                )

    def _is_a_property_name(self, name: str) -> bool:
        return any(self._code.definition(place).is_property for place in self._code.named.get(name, ()))

"""Answers `related()` from the graph's edges."""

from collections.abc import Iterable

from runner.contract import Hit, Relation

from .codebase import Codebase, Place
from .edges import Edges, Use
from .facts import MODULE


def related(code: Codebase, edges: Edges, target: Hit, relation: Relation) -> list[Hit]:
    """A caller comes with the line of its first call, and a callee with its own first line."""
    place = _find(code, target)
    if place is None:
        return []
    if relation == "callees":
        uses = _calls(use for inner in _within(code, place) for use in edges.leaving(inner))
        return _once(code, ((use.target, code.definition(use.target).start, use.relation) for use in uses))
    uses = _calls(edges.arriving(place))
    if relation == "impact":
        callers = dict.fromkeys(use.source for use in uses if use.source[1] != MODULE)
        uses += _calls(use for c in callers if not code.definition(c).is_class for use in edges.arriving(c))
    return _once(code, ((use.source, use.line, use.relation) for use in uses))


def _find(code: Codebase, target: Hit) -> Place | None:
    facts = code.files.get(target.document)
    name = (target.symbol or "").rpartition(".")[2]
    if facts is None:
        return None
    named = [number for number, definition in enumerate(facts.definitions) if definition.name == name]
    if not named:
        scope = MODULE if name or target.start is None else facts.scope_at(target.start)
        return None if scope == MODULE else (target.document, scope)

    def distance(number: int) -> int:
        if target.start is None:
            return facts.qualified(number) != target.symbol
        return abs(facts.definitions[number].start - target.start)

    return target.document, min(named, key=distance)


def _within(code: Codebase, place: Place) -> list[Place]:
    """A definition and those inside it, whose calls are its calls too."""
    places = [place]
    for document, number in places:
        children = code.files[document].members.get(number, {}).values()
        places += [(document, child) for same_name in children for child in same_name]
    return places


def _calls(uses: Iterable[Use]) -> list[Use]:
    return sorted(
        (use for use in uses if use.relation != "inherits"), key=lambda use: use.relation == "guess"
    )


def _once(code: Codebase, found: Iterable[tuple[Place, int, str]]) -> list[Hit]:
    hits: dict[Place, Hit] = {}
    for place, line, via in found:
        hits.setdefault(place, Hit(place[0], line, line, code.qualified(place) or None, via))
    return list(hits.values())

"""Answers `related()` queries from the graph's edges."""

from collections.abc import Iterable

from runner.contract import Hit, Relation

from .codebase import Codebase, NodeId
from .edges import EdgeResolver, Use
from .facts import MODULE


def related(code: Codebase, edges: EdgeResolver, target: Hit, relation: Relation) -> list[Hit]:
    """Returns callers at the line of their first call, and callees at their own first line."""
    node = _find_node(code, target)
    if node is None:
        return []
    if relation == "callees":
        uses = _only_calls(use for inner in _with_nested(code, node) for use in edges.outgoing(inner))
        return _unique_hits(
            code, ((use.target, code.definition(use.target).start, use.relation) for use in uses)
        )
    uses = _only_calls(edges.incoming(node))
    if relation == "impact":
        callers = dict.fromkeys(use.source for use in uses if use.source[1] != MODULE)
        functions = [caller for caller in callers if not code.definition(caller).is_class]
        uses += _only_calls(use for function in functions for use in edges.incoming(function))
    return _unique_hits(code, ((use.source, use.line, use.relation) for use in uses))


def _find_node(code: Codebase, target: Hit) -> NodeId | None:
    facts = code.files.get(target.document)
    if facts is None:
        return None
    name = (target.symbol or "").rpartition(".")[2]
    candidates = [number for number, definition in enumerate(facts.definitions) if definition.name == name]
    if not candidates:
        if name or target.start is None:
            return None
        scope = facts.scope_at(target.start)
        return None if scope == MODULE else (target.document, scope)

    def distance(number: int) -> int:
        if target.start is None:
            return 0 if facts.qualified_name(number) == target.symbol else 1
        return abs(facts.definitions[number].start - target.start)

    return target.document, min(candidates, key=distance)


def _with_nested(code: Codebase, node: NodeId) -> list[NodeId]:
    """Returns a definition and all those nested in it, whose calls count as its own."""
    nodes = [node]
    # The loop also visits the nodes that it appends.
    for document, number in nodes:
        children = code.files[document].members.get(number, {}).values()
        nodes += [(document, child) for same_name in children for child in same_name]
    return nodes


def _only_calls(uses: Iterable[Use]) -> list[Use]:
    """Drops inheritance edges, and puts guessed calls last."""
    calls = [use for use in uses if use.relation != "inherits"]
    return sorted(calls, key=lambda use: use.relation == "guess")


def _unique_hits(code: Codebase, entries: Iterable[tuple[NodeId, int, str]]) -> list[Hit]:
    hits: dict[NodeId, Hit] = {}
    for node, line, via in entries:
        hits.setdefault(node, Hit(node[0], line, line, code.qualified_name(node) or None, via))
    return list(hits.values())

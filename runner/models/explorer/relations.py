"""Finding callers and callees by name, which is all that grep can do."""

import builtins
import re
from collections.abc import Sequence

from runner.models.explorer.moves import Moves, Plan
from runner.models.explorer.notes import WANTED_LINES, Place, defined_name, indent

_MOST_FILES = 10
_DEFINES = r"\b(def|class|function|func|fn) "


def find_related(moves: Moves, relation: str, path: str, qualified: str) -> Plan[list[Place]]:
    notes, name = moves.notes, qualified.rpartition(".")[2]
    asked = {"path": path, "name": qualified, "relation": relation}
    if moves.has("related") or notes.places or not moves.has("grep"):
        given = list(notes.places) or (yield from moves.call("related", asked))
        return [Place(place.path, place.first, place.first) for place in given]
    if relation == "callees":
        return (yield from _callees(moves, path, name))
    callers = yield from _callers(moves, [name])
    if relation == "impact":
        callers += yield from _callers(moves, (yield from _enclosing(moves, callers)))
    return callers


def _callers(moves: Moves, names: Sequence[str]) -> Plan[list[Place]]:
    calls = [{"pattern": rf"\b({'|'.join(map(re.escape, names))})\(", "limit": 200}] if names else []
    found = yield from moves.call("grep", *calls)
    return [
        place
        for place in found
        if defined_name(moves.notes.lines[place.path].get(place.first, "")) not in names
    ]


def _enclosing(moves: Moves, places: Sequence[Place]) -> Plan[list[str]]:
    files = list(dict.fromkeys(place.path for place in places))[:_MOST_FILES]
    yield from moves.call("grep", *({"pattern": _DEFINES, "path": path, "limit": 200} for path in files))
    names = []
    for place in (place for place in places if place.path in files):
        lines = moves.notes.lines[place.path]
        depth = indent(lines.get(place.first, ""))
        above = (
            lines[n] for n in sorted(lines, reverse=True) if n < place.first and indent(lines[n]) < depth
        )
        names += [next(filter(None, map(defined_name, above)), "")]
    # Nothing calls a test or a special method by name.
    return [name for name in dict.fromkeys(names) if name and not name.startswith(("test", "__"))]


def _callees(moves: Moves, path: str, name: str) -> Plan[list[Place]]:
    pattern = rf"{_DEFINES}{re.escape(name)}\b"
    yield from moves.call("grep", {"pattern": pattern, "path": path, "after": WANTED_LINES - 1, "limit": 1})
    own = next((place for found, place in moves.notes.definitions() if found == name), None)
    body = "\n".join(moves.notes.lines[path][n] for n in range(own.first + 1, own.last + 1)) if own else ""
    called = [word for word in dict.fromkeys(re.findall(r"(\w+)\(", body)) if not hasattr(builtins, word)]
    calls = [{"pattern": rf"{_DEFINES}({'|'.join(called)})\b", "limit": 100}] if called else []
    found = yield from moves.call("grep", *calls)
    # Of several definitions of a name, the nearest.
    best: dict[str | None, Place] = {}
    for place in sorted(found, key=lambda place: place.path != path):
        best.setdefault(defined_name(moves.notes.lines[place.path].get(place.first, "")), place)
    return list(best.values())

"""Finding a definition: in what it was handed, by the retriever, then by ever looser patterns."""

import re
from collections.abc import Iterator
from typing import Any

from rapidfuzz.distance import OSA

from runner.models.explorer.moves import Moves, Plan
from runner.models.explorer.notes import WANTED_LINES, Notes, Place

_MOST = 10
_POINTERS_READ = 3
_COMMON = r"\b(def|class|function|func|fn) "
_ANY = r"\b(def|class|function|func( \(.*\))?|fn|struct|enum|trait|interface|type|record|const|let|var) "


def find_name(moves: Moves, asked: str) -> Plan[list[Place]]:
    notes, name = moves.notes, re.split(r"[.:]", asked)[-1]
    if not _defining(notes, name):
        yield from moves.search(asked)
    if not _defining(notes, name):
        yield from moves.read(
            [place for place in notes.places if not notes.has_seen(place)][:_POINTERS_READ], WANTED_LINES
        )
    for arguments in _greps(name):
        if not _defining(notes, name):
            yield from moves.call("grep", arguments)
    found = _defining(notes, name) or _defining(notes, name, typos=1 + len(name) // 12)
    if found and not any(map(notes.is_whole, found)):
        yield from moves.read(found[:1], WANTED_LINES)
    # Again, for the lines that reading has added.
    starts = [(place.path, place.first) for place in found]
    whole = {(place.path, place.first): place for _, place in notes.definitions()}
    return sorted((whole[start] for start in starts), key=lambda place: not notes.is_whole(place))[:_MOST]


def _greps(name: str) -> Iterator[dict[str, Any]]:
    """One call finds the definitions and their bodies, as `grep -A` does."""
    bodies, words = (
        {"after": WANTED_LINES - 1, "limit": _MOST},
        list(map(re.escape, re.findall(r"[^\W_]+", name))),
    )
    if " " not in name:
        yield {"pattern": rf"{_COMMON}{re.escape(name)}\b", **bodies}
    loose = "_*".join(words)
    yield {"pattern": rf"(?i){_ANY}_*{loose}_*\b|\b{loose}\([^;]*\)[^;=]*\{{$", **bodies}
    # One slip leaves one end of a name whole.
    half = len(name) // 2
    if " " not in name and half > 1:
        start, end = re.escape(name[:half]), re.escape(name[half + 1 :])
        rest = rf"\w{{{max(0, len(name) - half - 1)},{len(name) - half + 1}}}"
        yield {"pattern": rf"{_ANY}({start}{rest}|\w{{{half},{half + 2}}}{end})\b", "limit": 100}


def _defining(notes: Notes, name: str, typos: int = 0) -> list[Place]:
    """The nearest definitions that it has seen."""
    seen = list(notes.definitions())
    distances = [
        -1 if found == name else OSA.distance(_squashed(found), _squashed(name)) for found, _ in seen
    ]
    best = min([*distances, typos])
    return [place for (_, place), distance in zip(seen, distances, strict=True) if distance == best]


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()

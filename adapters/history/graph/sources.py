"""Which messages to bring back for a query, best first, each with whatever revised it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ..log import EventLog, Unit
from .memory import FactStore
from .network import SMALL, Statement
from .statements import terms_of

# Matches that are sent before all else, and sources in all for each of k.
_SURE, _SOURCES = 3, 4
# What the other end of a match's turn is worth, beside the match.
_BESIDE = 0.1
# Added to each source's tokens, or the shortest would always come first.
_TOKENS_OF_ANY = 50
_REVISIONS = 4

Found = Mapping[Unit, Sequence[Statement]]


def sources(query: str, k: int, memory: FactStore, log: EventLog) -> list[list[Statement]]:
    """The best matches, then whatever tells most for its tokens. Each list is oldest first."""
    ranked, worth = memory.find(query), memory.standing()
    matches: dict[Unit, list[Statement]] = {}
    for statement, score in ranked:
        if statement.unit in matches or len(matches) < k:
            matches.setdefault(statement.unit, []).append(statement)
            worth[statement] = worth.get(statement, 0) + score / (ranked[0][1] or 1)
    for unit, (best, *_) in matches.items():
        # An answer seldom repeats its question's words.
        for end in filter(None, (log.openers.get(unit.turn), log.closers.get(unit.turn))):
            for other in memory.of_unit[end][: end not in matches]:
                worth[other] = max(worth.get(other, 0), _BESIDE * worth[best])
    chosen = [*_sure(query, matches), *islice(_densest(worth, matches), _SOURCES * k)]
    return list(map(_with_revisions, chosen))


def _sure(query: str, matches: Found) -> Iterator[Sequence[Statement]]:
    asked = set(terms_of(query))
    for unit, found in islice(matches.items(), _SURE):
        # A long result holds a word or two of any query.
        if unit.tokens <= SMALL or any(2 * len(asked.intersection(s.terms)) >= len(asked) for s in found):
            yield found[:2]


def _densest(worth: Mapping[Statement, float], matches: Found) -> Iterator[Sequence[Statement]]:
    found: dict[Unit, list[Statement]] = {}
    for statement in sorted(worth, key=lambda s: (-round(worth[s], 9), -s.number)):
        if statement.unit.tokens <= SMALL or statement.unit in matches:
            found.setdefault(statement.unit, []).append(statement)

    def density(unit: Unit) -> float:
        return round(sum(worth[s] for s in found[unit][:2]) / (unit.tokens + _TOKENS_OF_ANY), 12)

    return (found[unit][:3] for unit in sorted(found, key=density, reverse=True))


def _with_revisions(statements: Sequence[Statement]) -> list[Statement]:
    later: dict[Statement, None] = {}
    pending = list(statements)
    while pending and len(later) < 2 * _REVISIONS:
        for found in (s for s in pending.pop(0).revisions[-_REVISIONS:] if s not in later):
            later[found] = None
            pending.append(found)
    return sorted({*statements, *later}, key=lambda statement: statement.number)

"""Ranks the earlier messages to bring back for a query, each together with its revisions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ..log import EventGroup, EventLog
from .memory import FactStore
from .statement_graph import SMALL_SOURCE_TOKENS, Statement
from .statements import extract_terms

# This many of the best matches are sent before anything else.
_TOP_MATCHES = 3
_SOURCES_PER_K = 4
# The score of the request and the final reply in a match's turn, relative to the match's own score.
_SAME_TURN_FACTOR = 0.1
# Added to each source's token count, or the shortest source would always rank first.
_TOKEN_SMOOTHING = 50
_MAX_REVISIONS = 4

StatementsByGroup = Mapping[EventGroup, Sequence[Statement]]


def rank_sources(query: str, k: int, store: FactStore, log: EventLog) -> list[list[Statement]]:
    """Returns the best matches, then the sources with the best score per token.

    Each entry is a chain of statements and their revisions, oldest first.
    """
    ranked = store.search(query)
    scores = store.prior_scores()
    matches: dict[EventGroup, list[Statement]] = {}
    for statement, score in ranked:
        if statement.group in matches or len(matches) < k:
            matches.setdefault(statement.group, []).append(statement)
            top_score = ranked[0][1] or 1
            scores[statement] = scores.get(statement, 0) + score / top_score
    for group, (best, *_) in matches.items():
        # An answer seldom repeats the words of its question, so both ends of the turn get some credit.
        for neighbour in log.request_and_reply(group.turn):
            statements = store.statements_by_group[neighbour]
            if statements and neighbour not in matches:
                first = statements[0]
                scores[first] = max(scores.get(first, 0), _SAME_TURN_FACTOR * scores[best])
    chosen = [
        *_top_matches(query, matches),
        *islice(_by_score_per_token(scores, matches), _SOURCES_PER_K * k),
    ]
    return [_with_revisions(statements) for statements in chosen]


def _top_matches(query: str, matches: StatementsByGroup) -> Iterator[Sequence[Statement]]:
    terms = set(extract_terms(query))
    for group, statements in islice(matches.items(), _TOP_MATCHES):
        # A long result contains a word or two of any query, so it must match at least half of the terms.
        if group.tokens <= SMALL_SOURCE_TOKENS or any(
            2 * len(terms.intersection(statement.terms)) >= len(terms) for statement in statements
        ):
            yield statements[:2]


def _by_score_per_token(
    scores: Mapping[Statement, float], matches: StatementsByGroup
) -> Iterator[Sequence[Statement]]:
    by_group: dict[EventGroup, list[Statement]] = {}
    for statement in sorted(scores, key=lambda statement: (-round(scores[statement], 9), -statement.number)):
        if statement.group.tokens <= SMALL_SOURCE_TOKENS or statement.group in matches:
            by_group.setdefault(statement.group, []).append(statement)

    def score_per_token(group: EventGroup) -> float:
        score = sum(scores[statement] for statement in by_group[group][:2])
        return round(score / (group.tokens + _TOKEN_SMOOTHING), 12)

    return (by_group[group][:3] for group in sorted(by_group, key=score_per_token, reverse=True))


def _with_revisions(statements: Sequence[Statement]) -> list[Statement]:
    revisions: set[Statement] = set()
    pending = list(statements)
    while pending and len(revisions) < 2 * _MAX_REVISIONS:
        for revision in pending.pop(0).revisions[-_MAX_REVISIONS:]:
            if revision not in revisions:
                revisions.add(revision)
                pending.append(revision)
    return sorted({*statements, *revisions}, key=lambda statement: statement.number)

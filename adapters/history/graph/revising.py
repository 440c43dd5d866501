"""Finds the earlier statements that a new one may revise.

A link only causes the newer statement to be sent with the older one, so a wrong link costs tokens but
misleads nobody. Marking the older statement as revoked needs stronger evidence.
"""

import re
from collections import defaultdict
from itertools import product

from .statement_graph import SMALL_SOURCE_TOKENS, Statement, StatementGraph
from .statements import extract_terms

# The share of the shorter statement's terms, weighted by rarity, that the other must also contain.
_MIN_OVERLAP = 0.4
_MIN_OVERLAP_WITH_CUE = 0.2
# The Jaccard similarity at which two subjects count as the same. Without a cue they must be identical.
_MIN_SUBJECT_OVERLAP_WITH_CUE = 0.6
_MAX_RELATED = 3
_ASSIGNING_PREDICATES = ("is", "are", "be", "=", ":")


def link_revisions(new: Statement, graph: StatementGraph) -> int:
    """Links `new` to the statements that it may revise, and returns how many of them it revokes."""
    has_cue = new.sentence.has_revision_cue
    candidates = _related_by_terms(new, graph, has_cue)
    for value in new.values:
        candidates += [old for old in graph.statements_with_value(value) if old.group is not new.group]
    revoked = 0
    for old in dict.fromkeys(candidates):
        # A repetition revises nothing. The user, however, may take a fact back in any words.
        is_news = has_cue or new.weight == 1 or any(value not in old.values for value in new.values)
        if not is_news:
            continue
        if not old.revoked_by and _revokes(new, old, has_cue):
            old.revisions.append(new)
            old.revoked_by = new
            revoked += 1
        elif new.group.is_chat or new.group.tokens <= SMALL_SOURCE_TOKENS:
            old.revisions.append(new)
    return revoked


def _related_by_terms(new: Statement, graph: StatementGraph, has_cue: bool) -> list[Statement]:
    overlap: dict[Statement, float] = defaultdict(float)
    for term in new.terms:
        rarity = graph.rarity(term)
        for old in graph.by_term.get(term, ()):
            if old.group is not new.group and (old.values or old.weight == 1):
                overlap[old] += rarity
    closest = sorted(overlap, key=lambda old: (-round(overlap[old], 9), -old.number))[:_MAX_RELATED]
    min_overlap = _MIN_OVERLAP_WITH_CUE if has_cue else _MIN_OVERLAP
    new_rarity = sum(map(graph.rarity, new.terms))
    related = []
    for old in closest:
        old_rarity = sum(map(graph.rarity, old.terms))
        if overlap[old] >= min_overlap * min(new_rarity, old_rarity):
            related.append(old)
    return related


def _revokes(new: Statement, old: Statement, has_cue: bool) -> bool:
    """True if `new` gives the same subject a different value of the same kind."""
    if new.group.turn == old.group.turn:
        return False
    # Two tool results can differ without either being out of date.
    if not (has_cue or new.group.is_chat or old.group.is_chat):
        return False
    min_overlap = _MIN_SUBJECT_OVERLAP_WITH_CUE if has_cue else 1
    for before, after in product(old.sentence.triples, new.sentence.triples):
        old_terms = set(extract_terms(before.subject))
        new_terms = set(extract_terms(after.subject))
        is_same_subject = len(old_terms & new_terms) / max(1, len(old_terms | new_terms)) >= min_overlap
        is_new_value = after.object.lower() not in old.values
        is_same_kind = _value_kind(before.object) == _value_kind(after.object)
        is_assignment = has_cue or after.predicate in _ASSIGNING_PREDICATES
        if is_same_subject and is_new_value and is_same_kind and is_assignment:
            return True
    return False


def _value_kind(value: str) -> tuple[bool, bool]:
    """Returns whether the value looks like a number, and whether it looks like a path."""
    return bool(re.match(r"\W?\d", value)), "/" in value

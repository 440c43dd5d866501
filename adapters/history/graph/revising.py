"""Which earlier statements a new one may revise.

A link only makes the newer statement travel with the older, so a wrong one costs tokens and no truth. The
older is called revoked on stronger grounds.
"""

import re
from collections import defaultdict
from itertools import product

from .network import SMALL, Network, Statement
from .statements import terms_of

# Shares of the shorter statement's terms, by rarity, that the other has too.
_RELATED, _RELATED_AND_CUED, _SAME_SUBJECT = 0.4, 0.2, 0.6
_MOST = 3
_STATING = ("is", "are", "be", "=", ":")


def link(new: Statement, network: Network) -> int:
    """Returns how many statements it revokes."""
    shared: dict[Statement, float] = defaultdict(float)
    for term in new.terms:
        rarity = network.rarity(term)
        for old in network.holders.get(term, ()):
            if old.unit is not new.unit and (old.values or old.weight == 1):
                shared[old] += rarity
    is_cued, revoked, whole = new.sentence.revises, 0, sum(map(network.rarity, new.terms))
    likest = sorted(shared, key=lambda old: (-round(shared[old], 9), -old.number))[:_MOST]
    least = _RELATED_AND_CUED if is_cued else _RELATED
    related = [
        old for old in likest if shared[old] >= least * min(whole, sum(map(network.rarity, old.terms)))
    ]
    named = [old for value in new.values for old in network.naming(value) if old.unit is not new.unit]
    for old in dict.fromkeys([*related, *named]):
        # An echo revises nothing. The user, though, may take a fact back in any words.
        is_news = is_cued or new.weight == 1 or any(value not in old.values for value in new.values)
        is_revoked = is_news and not old.revoked_by and _revokes(new, old, is_cued)
        if is_revoked or (is_news and (new.unit.is_talk or new.unit.tokens <= SMALL)):
            old.revisions.append(new)
        if is_revoked:
            old.revoked_by, revoked = new, revoked + 1
    return revoked


def _revokes(new: Statement, old: Statement, is_cued: bool) -> bool:
    """The same subject has another value of the same kind. Two results of tools may well differ."""
    if new.unit.turn == old.unit.turn or not (is_cued or new.unit.is_talk or old.unit.is_talk):
        return False
    for before, after in product(old.sentence.triples, new.sentence.triples):
        theirs, ours = set(terms_of(before.subject)), set(terms_of(after.subject))
        is_same = len(theirs & ours) / max(1, len(theirs | ours)) >= (_SAME_SUBJECT if is_cued else 1)
        is_other = after.object.lower() not in old.values and _kind(before.object) == _kind(after.object)
        if is_same and is_other and (is_cued or after.predicate in _STATING):
            return True
    return False


def _kind(value: str) -> tuple[bool, bool]:
    return bool(re.match(r"\W?\d", value)), "/" in value

"""Reciprocal rank fusion."""

from collections.abc import Iterable

import numpy as np

from .postings import Scores

# The usual constant of 60 suits long lists; here only the first few ranks matter.
_DAMPING = 10


def fuse_rankings(rankings: Iterable[tuple[float, Scores]], size: int) -> Scores:
    """Fuses (weight, scores) pairs. Equal scores share a rank, and a score of 0 is unranked."""
    total = np.zeros(size)
    for weight, scores in rankings:
        rows = np.flatnonzero(scores > 0)
        negated = -scores[rows]
        ranks = np.searchsorted(np.sort(negated), negated)
        total[rows] += weight / (_DAMPING + ranks)
    return total

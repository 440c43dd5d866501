"""Reciprocal rank fusion."""

from collections.abc import Iterable

import numpy as np

from .postings import Scores

# The usual 60 suits long lists; here only the first few places matter.
_DAMPING = 10


def fused(rankings: Iterable[tuple[float, Scores]], size: int) -> Scores:
    """From each ranking's weight and scores. Equal scores share a rank, and a score of 0 has none."""
    total = np.zeros(size)
    for weight, scores in rankings:
        ranked = np.flatnonzero(scores > 0)
        falling = -scores[ranked]
        total[ranked] += weight / (_DAMPING + np.searchsorted(np.sort(falling), falling))
    return total

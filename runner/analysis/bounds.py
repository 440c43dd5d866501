"""One-sided confidence bounds on a mean over clustered items.

A paired t bound is too bold at the sizes people use: if losses are rare, a small sample often holds
none, has no variance, and passes. So each bound is taken with an added cluster, as large as the
largest, that goes as badly for the claim as it can.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    # For each cluster, the sum of its items' values, and their number.
    totals: Values
    sizes: Values
    # An item's value in the added cluster, for the lower and for the upper bound.
    worst: float
    best: float

    def lower(self, alpha: float, scale: float = 1) -> float:
        """`scale` asks what the bound would be with that many times as many clusters like these."""
        return self._bound(self.worst, -1, alpha, scale)

    def upper(self, alpha: float, scale: float = 1) -> float:
        return self._bound(self.best, 1, alpha, scale)

    def _bound(self, added: float, side: int, alpha: float, scale: float) -> float:
        weight, size = _added_clusters(alpha), float(self.sizes.max())
        items = scale * float(self.sizes.sum()) + weight * size
        mean = (scale * float(self.totals.sum()) + weight * size * added) / items
        squares = scale * float(np.square(self.totals - mean * self.sizes).sum())
        squares += weight * ((added - mean) * size) ** 2
        # Kish's effective number: a few large clusters tell less than as many equal ones.
        clusters = items**2 / (scale * float(np.square(self.sizes).sum()) + weight * size**2)
        error = math.sqrt(squares * clusters / (clusters - 1)) / items
        return mean + side * float(stdtrit(clusters - 1, 1 - alpha)) * error


@cache
def _added_clusters(alpha: float) -> float:
    """One at 0.05, and more below it, or dividing alpha among candidates would not divide the risk.

    With no loss seen in n clusters, w added ones give a bound of (w + z * sqrt(w)) / n. The exact
    bound grows with log(1 / alpha) / n, so w is chosen to keep a little ahead of that: the factor 1.15
    holds the exact rate for binary losses within 1.5 times alpha, up to 20 candidates.
    """
    if alpha >= 0.05:
        return 1.0
    z, wanted = -float(ndtri(alpha)), 1 - float(ndtri(0.05)) + 1.15 * math.log(0.05 / alpha)
    return ((math.sqrt(z * z + 4 * wanted) - z) / 2) ** 2

"""Tests one metric of a candidate against a threshold, paired item by item with the baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from runner.analysis.bounds import Sample, Values
from runner.evaluation.metric import Metric

Outcome = Literal["met", "missed", "open"]

# The lowest saving searched for a bound: a cost of ten thousand times the baseline's.
_LOWEST_SAVING = -1e4


@dataclass(frozen=True)
class Check:
    """Tests the gain in one metric: a rise in a quality, a fall in a fault, or the share of a cost saved."""

    metric: Metric
    role: Literal["primary", "gate"]
    # The gain to exceed: the required improvement for the primary metric, or minus the margin for a gate.
    threshold: float
    baseline: Values
    candidate: Values
    # Each item's cluster, numbered from 0 without gaps.
    clusters: NDArray[np.intp]

    @property
    def is_cost(self) -> bool:
        return self.metric.is_cost

    @property
    def sign(self) -> int:
        """1 where higher is better, and -1 where lower is."""
        return 1 if self.metric.direction == "higher" else -1

    @property
    def gain(self) -> float:
        before = float(self.baseline.mean())
        after = float(self.candidate.mean())
        if self.is_cost:
            return 1 - after / before
        return self.sign * (after - before)

    @property
    def is_unchanged_primary(self) -> bool:
        """Whether the primary metric is equal on every item, which is no gain even in a small sample."""
        return self.role == "primary" and np.array_equal(self.baseline, self.candidate)

    def outcome(self, alpha: float, scale: float = 1) -> Outcome:
        if self._surplus.lower(alpha, scale) > 0:
            return "met"
        if self.is_unchanged_primary or self._surplus.upper(alpha, scale) < 0:
            return "missed"
        return "open"

    def bounds(self, alpha: float) -> tuple[float | None, float | None]:
        """Returns the lower and upper confidence bounds on the gain, each one-sided at `alpha`."""
        if not self.is_cost:
            gains = self._surplus_over(0)
            return max(-1.0, gains.lower(alpha)), min(1.0, gains.upper(alpha))
        # A saving is a ratio, so its bounds come from inverting the test (Fieller's method).
        return (
            _find_zero_crossing(lambda saving: self._surplus_over(saving).lower(alpha)),
            _find_zero_crossing(lambda saving: self._surplus_over(saving).upper(alpha)),
        )

    @cached_property
    def _surplus(self) -> Sample:
        return self._surplus_over(self.threshold)

    def _surplus_over(self, gain: float) -> Sample:
        """Returns per-item values whose mean is above 0 exactly when the true gain is above `gain`."""
        if self.is_cost:
            values = self.baseline * (1 - gain) - self.candidate
            # A cost has no upper limit, so the observed extremes are used. The worst is at least as bad as
            # an average item with no saving, and the best at least as good as an average item that is free.
            mean = float(self.baseline.mean())
            worst = min(float(values.min()), -gain * mean)
            best = max(float(values.max()), (1 - gain) * mean)
        else:
            values = self.sign * (self.candidate - self.baseline) - gain
            worst = -1 - gain
            best = 1 - gain
        totals = np.bincount(self.clusters, values)
        sizes = np.bincount(self.clusters)
        return Sample(totals.astype(float), sizes.astype(float), worst, best)


def _find_zero_crossing(decreasing: Callable[[float], float]) -> float | None:
    """Bisects for the saving at which the function reaches 0. Returns None if it is never positive."""
    low = _LOWEST_SAVING
    high = 1.0
    if decreasing(low) <= 0:
        return None
    while high - low > 1e-6:
        middle = (low + high) / 2
        if decreasing(middle) > 0:
            low = middle
        else:
            high = middle
    return round(low, 5)

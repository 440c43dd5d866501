"""One metric of a candidate, paired item by item with its baseline's and held to a threshold."""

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
    """A gain is a rise in a quality, a fall in a fault, or the share of a cost that is saved."""

    metric: Metric
    role: Literal["primary", "gate"]
    # The gain to be shown: the improvement for the primary metric, minus the margin for a gate.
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
        before, after = float(self.baseline.mean()), float(self.candidate.mean())
        return 1 - after / before if self.is_cost else self.sign * (after - before)

    @property
    def is_unchanged_primary(self) -> bool:
        """The same on every item, which is no gain however few the items."""
        return self.role == "primary" and np.array_equal(self.baseline, self.candidate)

    def outcome(self, alpha: float, scale: float = 1) -> Outcome:
        if self._surplus.lower(alpha, scale) > 0:
            return "met"
        return "missed" if self.is_unchanged_primary or self._surplus.upper(alpha, scale) < 0 else "open"

    def bounds(self, alpha: float) -> tuple[float | None, float | None]:
        """The gains below and above which `outcome` is decided, each one-sided at `alpha`."""
        if not self.is_cost:
            plain = self._surplus_over(0)
            return max(-1.0, plain.lower(alpha)), min(1.0, plain.upper(alpha))
        # A saving is a ratio, so its bounds come from inverting the test (Fieller's method).
        return (
            _crossing(lambda saving: self._surplus_over(saving).lower(alpha)),
            _crossing(lambda saving: self._surplus_over(saving).upper(alpha)),
        )

    @cached_property
    def _surplus(self) -> Sample:
        return self._surplus_over(self.threshold)

    def _surplus_over(self, gain: float) -> Sample:
        """Per-item values whose mean is above 0 exactly when the true gain is above `gain`."""
        if self.is_cost:
            values = self.baseline * (1 - gain) - self.candidate
            # A cost has no ceiling, so the worst seen stands in: at least as bad as an average item
            # with no saving. The best is at least as good as an average item that costs nothing.
            mean = float(self.baseline.mean())
            worst, best = min(float(values.min()), -gain * mean), max(float(values.max()), (1 - gain) * mean)
        else:
            values, worst, best = self.sign * (self.candidate - self.baseline) - gain, -1 - gain, 1 - gain
        totals, sizes = np.bincount(self.clusters, values), np.bincount(self.clusters)
        return Sample(totals.astype(float), sizes.astype(float), worst, best)


def _crossing(falling: Callable[[float], float]) -> float | None:
    low, high = _LOWEST_SAVING, 1.0
    if falling(low) <= 0:
        return None
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if falling(middle) > 0 else (low, middle)
    return round(low, 5)

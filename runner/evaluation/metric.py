"""What a metric is. The SQL views, the gate, the report and the manual all read these definitions."""

import math
import re
from dataclasses import dataclass
from typing import Literal, get_args

# `neither` describes an arm without judging it, so it cannot decide a verdict.
Direction = Literal["higher", "lower", "neither"]
# A share lies between 0 and 1. The others are amounts.
Unit = Literal["share", "tokens", "ms", "usd", "count"]

_NAME = re.compile(r"[a-z][a-z0-9_]{0,62}")
# A share that is worked out in floating point can end a hair above 1.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Metric:
    # Its column in `results` and `summary`, and its name in a spec.
    name: str
    # Which way is better.
    direction: Direction
    unit: Unit
    # One plain sentence.
    meaning: str
    # Its heading in a report's tables, if that is not its name.
    title: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _NAME.fullmatch(self.name):
            raise ValueError(f"the metric name {self.name!r} is not valid; use a-z, 0-9 and _, from a letter")
        for field, valid in (("direction", get_args(Direction)), ("unit", get_args(Unit))):
            if getattr(self, field) not in valid:
                raise ValueError(
                    f"metric {self.name} has the {field} {getattr(self, field)!r};"
                    f" use one of: {', '.join(valid)}"
                )
        if not isinstance(self.meaning, str) or not self.meaning.strip():
            raise ValueError(f"metric {self.name} has no meaning; describe it in one sentence")
        # Stored rows keep timings out of `result_digest` by this ending.
        if (self.unit == "ms") != self.name.endswith("_ms"):
            raise ValueError(
                f"metric {self.name} has the unit {self.unit!r}; end a name in _ms exactly if its unit is ms"
            )

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def is_quality(self) -> bool:
        """A share that should be high, such as recall."""
        return self.unit == "share" and self.direction == "higher"

    @property
    def is_fault(self) -> bool:
        """A share that should be low, such as the share of stale answers."""
        return self.unit == "share" and self.direction == "lower"

    @property
    def is_cost(self) -> bool:
        """An amount that should be low. Its thresholds are shares of the baseline's total."""
        return self.unit != "share" and self.direction == "lower"

    @property
    def can_be_gated(self) -> bool:
        """The gate has bounds for shares and for costs, and none for an amount that should be high."""
        return self.is_quality or self.is_fault or self.is_cost

    def allows(self, value: float) -> bool:
        if self.unit == "share":
            return 0 <= value <= 1 + _ROUNDING
        return math.isfinite(value) and (value >= 0 or not self.is_cost)

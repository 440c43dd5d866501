"""The symbol task as people misremember names: exact, split into words, and with a typo."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.tasks.symbol import Symbol
from runner.tasks.variants import split, typo

__all__ = ["VARIANTS", "Fuzzy", "split", "typo"]

VARIANTS = ("exact", "split", "typo")


@dataclass(frozen=True)
class Fuzzy(Symbol):
    variants: Sequence[str] | None = VARIANTS

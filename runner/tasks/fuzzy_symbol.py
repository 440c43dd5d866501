"""The symbol task as people misremember names: exact, split into words, and with a typo."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.tasks.symbol import Symbol

VARIANTS = ("exact", "split", "typo")


@dataclass(frozen=True)
class FuzzySymbol(Symbol):
    variants: Sequence[str] | None = VARIANTS

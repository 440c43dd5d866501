"""The symbol task with each name asked three ways: exact, split into words, and with a typo."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.tasks.symbol import Symbol

VARIANTS = ("exact", "split", "typo")


@dataclass(frozen=True)
class FuzzySymbol(Symbol):
    variants: Sequence[str] | None = VARIANTS

"""The tokenizer interface, and an estimator that needs no vocabulary."""

from typing import Protocol


class Tokenizer(Protocol):
    """Implemented by every option of the `tokenizer` config group."""

    # Identifies the vocabulary in a cell's key.
    digest: str
    is_estimate: bool

    def count(self, text: str) -> int: ...


class Chars4:
    """Estimates one token for every four characters, rounded down."""

    digest = "chars4"
    is_estimate = True

    def count(self, text: str) -> int:
        return len(text) // 4

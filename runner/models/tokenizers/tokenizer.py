"""What a tokenizer is, and the one that needs no vocabulary."""

from typing import Protocol


class Tokenizer(Protocol):
    """What an option of the `tokenizer` group builds."""

    # Identifies the vocabulary in a cell's key.
    digest: str
    is_estimate: bool

    def count(self, text: str) -> int: ...


class Chars4:
    """A quarter of the characters, rounded down."""

    digest = "chars4"
    is_estimate = True

    def count(self, text: str) -> int:
        return len(text) // 4

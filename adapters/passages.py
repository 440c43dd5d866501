"""Cuts a document into passages at its definitions."""

from itertools import pairwise

from runner.contract import Document

from .definition_lines import definition_lines

# A definition nearer than this to the one before joins it, as a class does its first method.
_MIN_LINES = 6


def passage_spans(document: Document, max_lines: int) -> list[tuple[int, int]]:
    """First and last lines. Together they cover the document."""
    starts = [1]
    for line, _ in definition_lines(document):
        if line - starts[-1] >= _MIN_LINES:
            starts.append(line)
    return [
        (first, min(first + max_lines, following) - 1)
        for start, following in pairwise([*starts, len(document.lines) + 1])
        for first in range(start, following, max_lines)
    ]


def passage_text(document: Document, span: tuple[int, int]) -> str:
    return "\n".join(document.lines[span[0] - 1 : span[1]])

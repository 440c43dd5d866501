"""Splits a document into passages at its definitions."""

from itertools import pairwise

from runner.contract import Document

from .definition_lines import definition_lines

# A definition this close to the previous one shares its passage, like a class and its first method.
_MIN_LINES = 6


def passage_spans(document: Document, max_lines: int) -> list[tuple[int, int]]:
    """Returns the first and last line of each passage. Together the passages cover the document."""
    starts = [1]
    for line, _ in definition_lines(document):
        if line - starts[-1] >= _MIN_LINES:
            starts.append(line)
    spans = []
    for start, next_start in pairwise([*starts, len(document.lines) + 1]):
        for first in range(start, next_start, max_lines):
            spans.append((first, min(first + max_lines, next_start) - 1))
    return spans


def passage_text(document: Document, span: tuple[int, int]) -> str:
    return "\n".join(document.lines[span[0] - 1 : span[1]])

"""Converts a hit to a range of line numbers."""

from runner.contract import Document, Hit


def line_range(hit: Hit, document: Document) -> range:
    """Returns the line numbers that the hit covers, clipped to the end of the document."""
    return range(hit.start or 1, min(hit.end or len(document.lines), len(document.lines)) + 1)

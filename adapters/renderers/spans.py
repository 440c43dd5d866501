"""A hit's lines."""

from runner.contract import Document, Hit


def line_range(hit: Hit, document: Document) -> range:
    """The line numbers that the hit covers and the document has."""
    return range(hit.start or 1, min(hit.end or len(document.lines), len(document.lines)) + 1)

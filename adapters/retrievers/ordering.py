"""Reorders hits so that one file cannot fill the whole ranking."""

from collections.abc import Sequence

from runner.contract import Hit


def first_per_document(hits: Sequence[Hit]) -> list[Hit]:
    firsts: dict[str, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.document, hit)
    return list(firsts.values())


def spread_across_documents(hits: Sequence[Hit]) -> list[Hit]:
    """Puts every document's first hit before any document's second."""
    return list(dict.fromkeys([*first_per_document(hits), *hits]))

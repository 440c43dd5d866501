"""Orders hits so that one file cannot take every place."""

from collections.abc import Sequence

from runner.contract import Hit


def first_per_document(hits: Sequence[Hit]) -> list[Hit]:
    firsts: dict[str, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.document, hit)
    return list(firsts.values())


def spread(hits: Sequence[Hit]) -> list[Hit]:
    """One hit in each file before a second in any."""
    return list(dict.fromkeys([*first_per_document(hits), *hits]))

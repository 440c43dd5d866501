"""Compares the sentences that an artifact stores with those that this release would write.

A release may reword a verdict's reason or caveats, so other words are no fault. The same words with other
figures are. Reports and views never show the stored sentences: they write their own from the rows.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def split_sentences(row: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Returns a row of `verdicts` without its sentences, and those sentences."""
    facts = {name: value for name, value in row.items() if name != "reason"}
    caveats = row.get("caveats") or []
    if caveats:
        facts["caveats"] = [caveat | {"text": None} for caveat in caveats]
    return facts, [row.get("reason") or "", *(caveat["text"] for caveat in caveats)]


def has_other_figures(stored: str, recomputed: str) -> bool:
    """Whether any clause has the same words in both, and figures that differ by more than rounding."""
    figures_by_words = _clauses(recomputed)
    return any(
        not any(all(map(_is_same_figure, figures, other)) for other in figures_by_words[words])
        for words, occurrences in _clauses(stored).items()
        if words in figures_by_words
        for figures in occurrences
    )


def _clauses(sentence: str) -> dict[tuple[str, ...], list[list[Decimal]]]:
    """Returns the figures of each clause, by the words around them."""
    clauses: dict[tuple[str, ...], list[list[Decimal]]] = {}
    for clause in re.split(r"; |, and | \(|\)", sentence.removesuffix(".")):
        figures = [Decimal(figure.replace(",", "")) for figure in _FIGURE.findall(clause)]
        clauses.setdefault(tuple(_FIGURE.split(clause)), []).append(figures)
    return clauses


def _is_same_figure(first: Decimal, second: Decimal) -> bool:
    last_digit = max(int(figure.as_tuple().exponent) for figure in (first, second))
    return abs(first - second) <= Decimal(10) ** last_digit / 2

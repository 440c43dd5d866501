"""Set recall, precision and F1."""

from collections.abc import Collection


def set_scores(found: Collection[str], gold: Collection[str]) -> dict[str, float]:
    """None where there is no gold. Finding nothing has a precision of 0, so silence earns nothing."""
    if not gold:
        return {}
    wanted, given = set(gold), set(found)
    right = len(wanted & given)
    return {
        "recall": right / len(wanted),
        "precision": right / len(given) if given else 0.0,
        "f1": 2 * right / (len(wanted) + len(given)),
    }

"""Set recall, precision and F1."""

from collections.abc import Collection


def set_scores(predicted: Collection[str], gold: Collection[str]) -> dict[str, float]:
    """Returns no scores if there is no gold. An empty prediction has precision 0, so it earns nothing."""
    if not gold:
        return {}
    gold_set = set(gold)
    predicted_set = set(predicted)
    correct = len(gold_set & predicted_set)
    return {
        "recall": correct / len(gold_set),
        "precision": correct / len(predicted_set) if predicted_set else 0.0,
        "f1": 2 * correct / (len(gold_set) + len(predicted_set)),
    }

"""Ranking metrics, as trec_eval defines them. `qrels` maps each relevant document to its grade."""

import math
from collections.abc import Iterable, Mapping, Sequence

Qrels = Mapping[str, int]


def acc_at_k(ranked: Sequence[str], qrels: Qrels, k: int) -> float:
    return float(_relevant_in_top_k(ranked, qrels, k) > 0)


def recall_at_k(ranked: Sequence[str], qrels: Qrels, k: int) -> float:
    return _relevant_in_top_k(ranked, qrels, k) / len(qrels)


def precision_at_k(ranked: Sequence[str], qrels: Qrels, k: int) -> float:
    return _relevant_in_top_k(ranked, qrels, k) / k


def reciprocal_rank(ranked: Sequence[str], qrels: Qrels) -> float:
    for rank, document in enumerate(ranked, 1):
        if document in qrels:
            return 1 / rank
    return 0.0


def ndcg_at_k(ranked: Sequence[str], qrels: Qrels, k: int) -> float:
    ideal = sorted(qrels.values(), reverse=True)
    return _dcg(qrels.get(document, 0) for document in ranked[:k]) / _dcg(ideal[:k])


def _relevant_in_top_k(ranked: Sequence[str], qrels: Qrels, k: int) -> int:
    return len(qrels.keys() & ranked[:k])


def _dcg(gains: Iterable[int]) -> float:
    return math.fsum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1) if gain)


def ranking_scores(documents: Iterable[str], qrels: Qrels) -> dict[str, float]:
    """Returns every ranking metric, or nothing if there is no gold. A repeated document counts once."""
    if not qrels:
        return {}
    ranked = list(dict.fromkeys(documents))
    return {
        **{f"acc_at_{k}": acc_at_k(ranked, qrels, k) for k in (1, 5, 10)},
        **{f"recall_at_{k}": recall_at_k(ranked, qrels, k) for k in (5, 10)},
        **{f"precision_at_{k}": precision_at_k(ranked, qrels, k) for k in (5, 10)},
        "mrr": reciprocal_rank(ranked, qrels),
        "ndcg_at_10": ndcg_at_k(ranked, qrels, 10),
    }

"""Plants episodes that read like real ones, and lead to a document that is gold for nothing."""

from collections.abc import Sequence
from dataclasses import replace

from runner.contract import Corpus, Episode
from runner.evaluation.episodes.sources import DatedEpisode
from runner.evaluation.items import Item
from runner.io.digests import seeded_order


def decoys(
    real: Sequence[DatedEpisode], items: Sequence[Item], corpus: Corpus, count: int, seed: int
) -> list[DatedEpisode]:
    """Each takes its words and its date from a real episode. There are none if every document is gold."""
    gold = {name for item in items for name in item.qrels}
    idle = seeded_order((document.id for document in corpus if document.id not in gold), seed, "decoy")
    by_id = {dated.episode.id: dated for dated in real}
    models = [by_id[name] for name in seeded_order(by_id, seed, "decoy")[: count if idle else 0]]
    return [
        replace(
            model, episode=Episode(f"decoy{n + 1}", model.episode.query, [idle[n % len(idle)]]), is_decoy=True
        )
        for n, model in enumerate(models)
    ]

"""Creates decoy episodes, which look like real ones but point to a document that is not gold for any item."""

from collections.abc import Sequence
from dataclasses import replace

from runner.contract import Corpus, Episode
from runner.evaluation.episodes.sources import DatedEpisode
from runner.evaluation.items import Item
from runner.io.digests import seeded_order


def make_decoys(
    episodes: Sequence[DatedEpisode], items: Sequence[Item], corpus: Corpus, count: int, seed: int
) -> list[DatedEpisode]:
    """Each decoy copies the query and date of a real episode. There are none if every document is gold."""
    gold = {name for item in items for name in item.qrels}
    non_gold = seeded_order((document.id for document in corpus if document.id not in gold), seed, "decoy")
    if not non_gold:
        return []
    episodes_by_id = {dated.episode.id: dated for dated in episodes}
    planted = []
    for index, episode_id in enumerate(seeded_order(episodes_by_id, seed, "decoy")[:count]):
        original = episodes_by_id[episode_id]
        decoy = Episode(f"decoy{index + 1}", original.episode.query, [non_gold[index % len(non_gold)]])
        planted.append(replace(original, episode=decoy, is_decoy=True))
    return planted

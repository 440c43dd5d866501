"""Picks the unscored queries that warm up a warm cell's retriever."""

import re
from collections.abc import Iterator
from itertools import islice

from runner.execution.cell import Cell
from runner.io.digests import seeded_order


def warm_up_queries(cell: Cell) -> Iterator[str]:
    """Returns words from the corpus that are no item's query, so that no scored answer gets cached."""
    return islice(_unused_word_per_document(cell), cell.settings.warm_up)


def _unused_word_per_document(cell: Cell) -> Iterator[str]:
    corpus = cell.snapshot.corpus
    seed = cell.settings.seed
    item_queries = {item.query for item in cell.dataset.items}
    for document_id in seeded_order((document.id for document in corpus), seed, "warm"):
        words = set(re.findall(r"\w{4,40}", corpus[document_id].text[:2000])) - item_queries
        if words:
            yield seeded_order(words, seed, document_id)[0]

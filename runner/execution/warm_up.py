"""The unscored queries of a warm cell."""

import re
from collections.abc import Iterator
from itertools import islice

from runner.execution.cell import Cell
from runner.io.digests import seeded_order


def warm_up_queries(cell: Cell) -> Iterator[str]:
    """Words from the corpus that no item asks for, so that no scored answer is cached."""
    corpus, asked, seed = cell.snapshot.corpus, {i.query for i in cell.dataset.items}, cell.settings.seed
    names = seeded_order((document.id for document in corpus), seed, "warm")
    words = (
        word
        for name in names
        for word in seeded_order(set(re.findall(r"\w{4,40}", corpus[name].text[:2000])) - asked, seed, name)[
            :1
        ]
    )
    return islice(words, cell.settings.warm_up)

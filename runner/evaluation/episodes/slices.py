"""Tags for the kinds of item on which memory is expected to help."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace

from runner.contract import Corpus
from runner.corpora.snapshot import Snapshot
from runner.evaluation.items import Dataset, Item
from runner.io.words import words_of

_DEFINED = re.compile(r"\b(?:def|class|function|func|fn|interface|struct|enum|trait)[ \t]+(\w{3,})")


def with_slices(dataset: Dataset, snapshot: Snapshot) -> Dataset:
    first = next(iter(dataset.snapshots.values()), snapshot)
    owners = _owners(first.corpus)
    items = [
        replace(item, tags=_tags(item, dataset.snapshots.get(item.snapshot or "", first).corpus, owners))
        for item in dataset.items
    ]
    return replace(dataset, items=items)


def _owners(corpus: Corpus) -> dict[str, set[str]]:
    """For each name, the documents that define it or are called by it."""
    owners = defaultdict(set)
    for document in corpus:
        stem = posixpath.splitext(posixpath.basename(document.id))[0]
        for name in (stem, *_DEFINED.findall(document.text)):
            owners[name].add(document.id)
    return owners


def _tags(item: Item, corpus: Corpus, owners: dict[str, set[str]]) -> dict[str, str]:
    if not item.gold:
        return dict(item.tags)
    asked = words_of(item.query)
    texts = (
        "\n".join([gold.document, *corpus[gold.document].lines[(gold.start or 1) - 1 : gold.end]])
        for gold in item.gold
    )
    namesakes = (owners.get(name, set()) for name in re.findall(r"\w+", item.query))
    flags = {
        "direct": any(asked & words_of(text) for text in texts),
        "cross_module": len(item.qrels) > 1 and not item.any_of,
        "ambiguous": any(len(found) > 1 and not found.isdisjoint(item.qrels) for found in namesakes),
    }
    return {name: str(flag).lower() for name, flag in flags.items()} | dict(item.tags)

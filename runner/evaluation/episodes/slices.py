"""Tags the kinds of item on which memory is expected to help."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace

from runner.contract import Corpus
from runner.corpora.snapshot import Snapshot
from runner.evaluation.items import Dataset, Gold, Item
from runner.io.words import split_stems

_DEFINED_NAME = re.compile(r"\b(?:def|class|function|func|fn|interface|struct|enum|trait)[ \t]+(\w{3,})")


def with_slices(dataset: Dataset, snapshot: Snapshot) -> Dataset:
    first_snapshot = next(iter(dataset.snapshots.values()), snapshot)
    documents_by_name = _documents_by_name(first_snapshot.corpus)
    items = []
    for item in dataset.items:
        corpus = dataset.snapshots.get(item.snapshot or "", first_snapshot).corpus
        items.append(replace(item, tags=_slice_tags(item, corpus, documents_by_name)))
    return replace(dataset, items=items)


def _documents_by_name(corpus: Corpus) -> dict[str, set[str]]:
    """Maps each name to the documents that define it or have it as their file name."""
    documents = defaultdict(set)
    for document in corpus:
        stem = posixpath.splitext(posixpath.basename(document.id))[0]
        for name in (stem, *_DEFINED_NAME.findall(document.text)):
            documents[name].add(document.id)
    return documents


def _slice_tags(item: Item, corpus: Corpus, documents_by_name: dict[str, set[str]]) -> dict[str, str]:
    """Returns the slice tags merged with the item's own, which take precedence."""
    if not item.gold:
        return dict(item.tags)
    query_words = split_stems(item.query)
    named_documents = (documents_by_name.get(name, set()) for name in re.findall(r"\w+", item.query))
    flags = {
        "direct": any(query_words & split_stems(_path_and_text(gold, corpus)) for gold in item.gold),
        "cross_module": len(item.qrels) > 1 and not item.any_of,
        "ambiguous": any(len(ids) > 1 and not ids.isdisjoint(item.qrels) for ids in named_documents),
    }
    return {name: str(flag).lower() for name, flag in flags.items()} | dict(item.tags)


def _path_and_text(gold: Gold, corpus: Corpus) -> str:
    lines = corpus[gold.document].lines[(gold.start or 1) - 1 : gold.end]
    return "\n".join([gold.document, *lines])

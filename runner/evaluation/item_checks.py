"""Checks the items of a user's task, since a slip in them would change a score without any sign."""

from collections.abc import Mapping

from runner.contract import Corpus
from runner.errors import InputError, nearest, whole_number
from runner.evaluation.items import Dataset, Gold, Item


def check_items(dataset: Dataset, corpus: Corpus) -> None:
    if not isinstance(dataset.items, list | tuple):
        raise InputError(f"a Dataset's items must be a list, not {type(dataset.items).__name__}")
    for item in dataset.items:
        if not isinstance(item, Item):
            raise InputError(f"each item must be a runner.api.Item, not {item!r:.60}")
        try:
            _check_fields(item)
            if item.snapshot is not None and item.snapshot not in dataset.snapshots:
                raise InputError(f"its snapshot {item.snapshot!r} is not among the dataset's snapshots")
            for gold in item.gold:
                _check_gold(
                    gold, corpus if item.snapshot is None else dataset.snapshots[item.snapshot].corpus
                )
        except InputError as error:
            raise InputError(f"item {item.id!r:.60}: {error}") from error


def _check_fields(item: Item) -> None:
    if not isinstance(item.tags, Mapping):
        raise InputError(f"its tags must be a dict, not {item.tags!r:.60}")
    # They are stored as text, so any other type would not match its digest when read back.
    texts = [("id", item.id), ("query", item.query), ("cluster", item.cluster)]
    for name, value in item.tags.items():
        texts += [("tag name", name), (f"tag {name!r}", value)]
    for field, value in texts:
        if not isinstance(value, str):
            raise InputError(f"its {field} must be text, not {value!r:.60}; use str()")
    if not isinstance(item.gold, list | tuple) or not all(isinstance(gold, Gold) for gold in item.gold):
        raise InputError(f"its gold must be a tuple of runner.api.Gold, not {item.gold!r:.60}")


def _check_gold(gold: Gold, corpus: Corpus) -> None:
    if not isinstance(gold.document, str) or gold.document not in corpus:
        closest = nearest(str(gold.document), (document.id for document in corpus))
        raise InputError(f"gold {gold.document!r} is not in the corpus; did you mean {closest!r}?")
    whole_number("a gold's grade", gold.grade, 1)
    if gold.start is None and gold.end is None:
        return
    length = len(corpus[gold.document].lines)
    if type(gold.start) is not int or type(gold.end) is not int or not 1 <= gold.start <= gold.end <= length:
        raise InputError(
            f"gold lines {gold.start!r} to {gold.end!r} are not within {gold.document};"
            f" give a first and a last line from 1 to {length}"
        )

"""The ceiling: exactly the gold. It lives in the runner because no arm may see gold."""

from runner.contract import Hit
from runner.evaluation.items import Item


class Oracle:
    def __init__(self, max_lines: int | None = None) -> None:
        # The renderer's limit on a hit; a longer span is handed over in parts.
        self._max_lines = max_lines

    def hits(self, item: Item, k: int) -> list[Hit]:
        if item.related:
            return list(item.related.answers)
        qrels = item.qrels
        documents = sorted(qrels, key=lambda name: -qrels[name])[:k]
        hits = []
        for document in documents:
            spans = [(g.start, g.end) for g in item.gold if g.document == document and g.start and g.end]
            if not spans:
                hits.append(Hit(document, via="gold"))
            for start, end in spans[:1] if item.any_of else spans:
                step = self._max_lines or end - start + 1
                parts = range(start, end + 1, step)
                hits += [Hit(document, first, min(first + step - 1, end), via="gold") for first in parts]
        return hits

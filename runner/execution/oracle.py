"""The oracle returns exactly the gold, as an upper bound. It is in the runner, as no arm may see gold."""

from runner.contract import Hit
from runner.evaluation.items import Item


class Oracle:
    def __init__(self, max_lines: int | None = None) -> None:
        # The most lines that the renderer shows for one hit. A longer span is split into several hits.
        self._max_lines = max_lines

    def hits(self, item: Item, k: int) -> list[Hit]:
        if item.related:
            return list(item.related.answers)
        qrels = item.qrels
        documents = sorted(qrels, key=lambda name: -qrels[name])[:k]
        hits = []
        for document in documents:
            spans = [
                (gold.start, gold.end)
                for gold in item.gold
                if gold.document == document and gold.start and gold.end
            ]
            if not spans:
                hits.append(Hit(document, via="gold"))
            if item.any_of:
                spans = spans[:1]
            for start, end in spans:
                lines_per_hit = self._max_lines or end - start + 1
                for first_line in range(start, end + 1, lines_per_hit):
                    last_line = min(first_line + lines_per_hit - 1, end)
                    hits.append(Hit(document, first_line, last_line, via="gold"))
        return hits

"""A control that ignores the query. If it scores well, the task is trivial."""

from pathlib import Path

from runner.contract import Corpus, Hit, Relation


class Blind:
    def index(self, corpus: Corpus, folder: Path) -> None:
        # Large source files are the best guess that can be made without the query.
        ranked = sorted(corpus, key=lambda document: (document.is_test, -len(document.text), document.id))
        self._hits = [Hit(document.id, via="blind") for document in ranked]

    load = index

    def search(self, query: str, k: int) -> list[Hit]:
        return self._hits[:k]

    def related(self, target: Hit, relation: Relation) -> list[Hit]:
        return [Hit(hit.document, 1, 1, via="blind") for hit in self._hits[:10]]

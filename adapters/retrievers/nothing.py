"""A retriever that returns nothing: for arms that explore with their own tools, and closed-book controls."""

from pathlib import Path

from runner.contract import Corpus, Hit


class Nothing:
    def index(self, corpus: Corpus, folder: Path) -> None:
        pass

    load = index

    def update(self, corpus: Corpus, changed: object) -> None:
        pass

    def search(self, query: str, k: int) -> list[Hit]:
        return []

"""No retriever: for an arm that explores with its own tools, and for the closed-book control."""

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

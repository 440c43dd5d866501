"""Renders the lines that an agent would go on to read at the first hits, followed by the tool's reply."""

from dataclasses import replace

from runner.contract import Corpus, Reply

from ..settings import at_least
from .snippets import Snippets


class Reads:
    def __init__(self, hits: int = 1, lines: int = 40) -> None:
        self._hits = at_least("hits", hits, 1)
        self._lines = at_least("lines", lines, 1)

    def render(self, reply: Reply, corpus: Corpus) -> str:
        # A one-line hit marks only where something starts, so the read continues past it.
        spans = [replace(hit, end=None) if hit.start == hit.end else hit for hit in reply.hits[: self._hits]]
        # The reads come first, so that a long reply cannot push them past the budget.
        return Snippets(self._lines).render(Reply(spans), corpus) + (reply.text or "")

"""Each hit's lines under a `path:first-last` heading, or a tool's schema. Nothing is sent twice."""

from collections import defaultdict
from itertools import groupby

from runner.contract import Corpus, Reply

from ..settings import at_least
from .spans import line_range


class Snippets:
    def __init__(self, max_lines: int = 60) -> None:
        self._max_lines = at_least("max_lines", max_lines, 1)

    def render(self, reply: Reply, corpus: Corpus) -> str:
        sent: dict[str, set[int]] = defaultdict(set)
        out = []
        for hit in reply.hits:
            document = corpus[hit.document]
            if document.schema:
                out += [document.schema] * (hit.document not in sent)
                sent[hit.document] = set()
                continue
            numbers = line_range(hit, document)[: self._max_lines]
            for was_sent, run in groupby(numbers, sent[hit.document].__contains__):
                if not was_sent:
                    fresh = list(run)
                    out += [
                        f"{hit.document}:{fresh[0]}-{fresh[-1]}",
                        *document.lines[fresh[0] - 1 : fresh[-1]],
                    ]
            sent[hit.document].update(numbers)
        return "\n".join([*out, ""])

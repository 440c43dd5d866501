"""Renders a tool's own reply unchanged."""

from runner.contract import Corpus, Reply


class Verbatim:
    def render(self, reply: Reply, corpus: Corpus) -> str:
        if reply.text is None and reply.hits:
            raise ValueError("render=verbatim needs a retriever that returns its own text in a Reply")
        return reply.text or ""

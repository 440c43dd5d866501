"""Renders each hit's whole document once, under its path. A tool is rendered as its schema."""

from runner.contract import Corpus, Reply


class Files:
    def render(self, reply: Reply, corpus: Corpus) -> str:
        names = dict.fromkeys(hit.document for hit in reply.hits)
        texts = (corpus[name].schema or f"{name}\n{corpus[name].text}" for name in names)
        return "".join(text.removesuffix("\n") + "\n" for text in texts)

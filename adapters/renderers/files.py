"""Each hit's whole document, once, under its path."""

from runner.contract import Corpus, Reply


class Files:
    def render(self, reply: Reply, corpus: Corpus) -> str:
        names = dict.fromkeys(hit.document for hit in reply.hits)
        return "".join(f"{name}\n{corpus[name].text}".removesuffix("\n") + "\n" for name in names)

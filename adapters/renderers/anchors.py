"""Pointers only: `path:first-last symbol`. They locate, and deliver nothing."""

from runner.contract import Corpus, Hit, Reply


class Anchors:
    def render(self, reply: Reply, corpus: Corpus) -> str:
        return "".join(dict.fromkeys(map(_anchor, reply.hits)))


def _anchor(hit: Hit) -> str:
    span = "" if hit.start is None else f":{hit.start}" if hit.end is None else f":{hit.start}-{hit.end}"
    return f"{hit.document}{span}{f' {hit.symbol}' if hit.symbol else ''}\n"

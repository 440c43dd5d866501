"""Renders each hit as a pointer, `path:first-last symbol`, without any of its content."""

from runner.contract import Corpus, Hit, Reply


class Anchors:
    def render(self, reply: Reply, corpus: Corpus) -> str:
        return "".join(dict.fromkeys(map(_anchor, reply.hits)))


def _anchor(hit: Hit) -> str:
    anchor = hit.document
    if hit.start is not None:
        anchor += f":{hit.start}"
        if hit.end is not None:
            anchor += f"-{hit.end}"
    if hit.symbol:
        anchor += f" {hit.symbol}"
    return anchor + "\n"

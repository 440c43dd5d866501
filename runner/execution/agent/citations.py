"""What an answer cites, whether that is right, and whether the agent was ever shown it."""

import re
from collections.abc import Iterator, Sequence

from runner.contract import Corpus, Hit
from runner.evaluation.items import Gold, Item
from runner.evaluation.scoring.alignment import Line, shown_lines
from runner.evaluation.scoring.evidence import informative_lines
from runner.execution.agent.workspace import Workspace

# Citing a whole file must not pass for having found a place in it.
CITED_LINES = 60

_MARK = re.compile(r"(?:^[\W_]*(?i:(?:final )?answer)|\bANSWER)[*_ ]*:[*_]*", re.MULTILINE)
_NONE = re.compile(r"[\W_]*(none\b|$)", re.IGNORECASE)
_BULLET = re.compile(r"^\s*(?:[-*•]\s+|\d+[.)]\s+)?[`*\"'\[]*")
# The words of a Markdown link repeat its target.
_LINK = re.compile(r"\[[^\]]*\](?=\()")
_LINES = r"[`*]*(?:(?::\s?|#|,? \(?lines? )L?(\d{1,9})(?:\s*[-\u2013]\s*L?(\d{1,9}))?(?![\w/]|\.\w))?"
_PLACE = re.compile(rf"(?<![\w./\\@+-])([\w./\\@+-]*\w){_LINES}")
# A path with spaces or brackets can be told only at the start of a line.
_LEADING = re.compile(rf"([^:#`*]+?){_LINES}(?:$|(?<=\d))")
_LIKE_A_FILE = re.compile(r"\w\.[A-Za-z]\w*$")


def citations(answer: str, workspace: Workspace) -> list[Hit] | None:
    """In order, without repeats. None if the answer neither cites anything nor says `none`."""
    *before, final = _MARK.split(answer)
    if before and _NONE.match(final) and not workspace.find(final.strip().partition(":")[0]):
        return []
    lines = (_BULLET.sub("", _LINK.sub("", line[:2000])).rstrip("`*\"'., ") for line in final.split("\n"))
    return list(dict.fromkeys(hit for line in lines for hit in _cited(line, workspace))) or None


def _cited(line: str, workspace: Workspace) -> Iterator[Hit]:
    leading = _LEADING.match(line)
    first = [leading] if leading and workspace.find(leading[1]) else []
    for place in (*first, *_PLACE.finditer(line, first[0].end() if first else 0)):
        name = workspace.find(place[1])
        # A file that is not there is a wrong citation, but `a.b` without lines is only a word.
        if name or (_LIKE_A_FILE.search(place[1]) and (place[2] or "/" in place[1] or place[1] == line)):
            numbers = sorted(max(1, int(number)) for number in (place[2], place[3] or place[2]) if number)
            # Words that are also ids, as where documents are numbered, count only where they lead.
            if place in first or numbers or _LIKE_A_FILE.search(place[1]):
                yield Hit(name or place[1], numbers[0], numbers[1]) if numbers else Hit(name or place[1])


def is_right(cited: Hit, item: Item) -> bool:
    """In a gold document, and on its gold lines if it has any."""
    return any(
        gold.start is None
        or (cited.start is not None and cited.start <= (gold.end or 0) and gold.start <= _last(cited))
        for gold in item.gold
        if gold.document == cited.document
    )


def attribution(cited: Sequence[Hit], delivered: str, hits: Sequence[Hit], corpus: Corpus) -> float:
    """The mean over citations of the share of their lines that were delivered."""
    passages = [_lines(hit, corpus) for hit in cited]
    wanted = set().union(*passages)
    shown = {line for line, _ in shown_lines(delivered, hits, corpus, wanted)} if wanted else set()
    shares = (
        # Without line numbers, a citation claims only that the document has been seen.
        float(bool(lines & shown)) if hit.start is None else len(lines & shown) / max(1, len(lines))
        for hit, lines in zip(cited, passages, strict=True)
    )
    return sum(shares) / len(cited)


def _last(cited: Hit) -> int:
    return min(cited.end or 0, (cited.start or 1) + CITED_LINES - 1)


def _lines(cited: Hit, corpus: Corpus) -> set[Line]:
    if cited.document not in corpus:
        return set()
    size = len(corpus[cited.document].lines)
    return informative_lines([Gold(cited.document, cited.start or 1, min(cited.end or size, size))], corpus)

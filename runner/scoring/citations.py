"""What an answer cites, whether that is right, and whether the agent was ever shown it."""

import re
from collections.abc import Sequence

from runner.agent.workspace import Workspace
from runner.contract import Corpus, Hit
from runner.scoring.alignment import Line, shown_lines
from runner.scoring.evidence import telling_lines
from runner.tasks.items import Gold, Item

# Citing a whole file must not pass for having found a place in it.
CITED_LINES = 60

_MARK = re.compile(r"^[\W_]*(?:final )?answer[*_ ]*:[*_]*", re.IGNORECASE | re.MULTILINE)
_DRESSING = re.compile(r"^\s*(?:[-*•]\s+|\d+[.)]\s+)?[`*\"'\[]*")
_PLACE = re.compile(
    r"(.+?)[`*]*(?::\s?|#|,? \(?lines? )L?(\d{1,9})(?:\s*[-\u2013]\s*L?(\d{1,9}))?(?![\w/])(?!\.\w)"
)
_LIKE_A_PATH = re.compile(r"[\w./\\@+-]+\.\w+")
_NEXT = re.compile(r"(?<=[\d`])[,;] +(?=`?[\w./-]+\.\w+[:#])")


def citations(answer: str, workspace: Workspace) -> list[Hit] | None:
    """In order, without repeats. None if the answer is not in the format, and cites nothing."""
    *before, final = _MARK.split(answer)
    lines = (part for line in final.split("\n") for part in _NEXT.split(line))
    found = list(dict.fromkeys(filter(None, (_citation(line[:2000], workspace) for line in lines))))
    return found if found or before else None


def _citation(line: str, workspace: Workspace) -> Hit | None:
    text = _DRESSING.sub("", line).strip()
    place = _PLACE.match(text)
    whole = text.rstrip("`*\"'].,")
    if (name := workspace.find(whole)) or not place:
        return Hit(name or whole) if name or _LIKE_A_PATH.fullmatch(whole) else None
    # Words may come before a path, but a path may hold spaces too.
    last_word = _DRESSING.sub("", place[1].rpartition(" ")[2]).lstrip("(")
    name = workspace.find(place[1]) or workspace.find(last_word)
    if not name and not _LIKE_A_PATH.fullmatch(last_word):
        return None
    first, last = sorted(max(1, int(number)) for number in (place[2], place[3] or place[2]))
    return Hit(name or last_word, first, last)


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
    return telling_lines([Gold(cited.document, cited.start or 1, min(cited.end or size, size))], corpus)

"""Works out which lines of which documents a delivered text shows.

A line's words alone cannot tell: `return None` is in every file, and two tests may differ only in
their names. So the text is read from the top, and each stretch is given to the place that it
follows for longest. The text is all that is read, so no renderer or tool reports on itself.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from runner.contract import Corpus, Document, Hit

# A document's id and a line's number.
Line = tuple[str, int]

# What may stand before a line: `12: `, `12\t`, `12 | `, `L12→`, `a.py:12:`, `a.py-12-`.
_PREFIX = re.compile(r"(?:\S.{0,300}?[:-])??L?\d+(?::\d+)?(?:\s*[:|→│-]|\s|$)\s*")
# Places tried for one stretch, besides the gold's own. It bounds the work on a file of equal lines.
_MAX_PLACES = 200


@dataclass(frozen=True, eq=False)
class _Source:
    """A document's lines that are not blank."""

    id: str
    texts: list[str]
    numbers: list[int]
    places: dict[str, list[int]]


@lru_cache(1024)
def _source(document: Document) -> _Source:
    source = _Source(document.id, [], [], defaultdict(list))
    for number, line in enumerate(document.lines, 1):
        if text := line.strip():
            source.places[text].append(len(source.texts))
            source.texts.append(text)
            source.numbers.append(number)
    return source


def _bare(text: str) -> str | None:
    prefix = _PREFIX.match(text)
    return text[prefix.end() :] if prefix else None


def shown_lines(
    text: str, hits: Sequence[Hit], corpus: Corpus, gold: Collection[Line]
) -> Iterator[tuple[Line, int]]:
    """Each line of the hits' documents that the text shows, with the offset at which it ends there."""
    sources = [
        _source(corpus[name]) for name in dict.fromkeys(hit.document for hit in hits) if name in corpus
    ]
    lines, ends = _split(text)
    used: set[tuple[_Source, int]] = set()

    def preference(place: tuple[_Source, int], length: int) -> tuple[bool, int, bool]:
        """Among places that read the same: one not shown yet, in the earliest hit, or else the gold."""
        source, index = place
        first, last = source.numbers[index], source.numbers[index + length - 1]
        for rank, hit in enumerate(hits):
            if hit.document == source.id and (hit.start or 1) <= first and last <= (hit.end or last):
                return place in used, rank, False
        return place in used, len(hits), (source.id, first) not in gold

    at = 0
    while at < len(lines):
        forms = {lines[at], _bare(lines[at])}
        places = [
            (s, p) for s in sources for form in sorted(filter(None, forms)) for p in s.places.get(form, ())
        ]
        if len(places) > _MAX_PLACES:
            places[_MAX_PLACES:] = [(s, p) for s, p in places[_MAX_PLACES:] if (s.id, s.numbers[p]) in gold]
        if not places:
            at += 1
            continue
        runs = [_run(lines, at, source.texts, place) for source, place in places]
        longest = max(len(run) for run in runs)
        tied = {place: run for place, run in zip(places, runs, strict=True) if len(run) == longest}
        source, first = min(tied, key=partial(preference, length=longest))
        used.add((source, first))
        for step, index in enumerate(tied[source, first]):
            yield (source.id, source.numbers[first + step]), ends[index]
        at = tied[source, first][-1] + 1


def _split(text: str) -> tuple[list[str], list[int]]:
    lines, ends, end = [], [], 0
    for line in text.split("\n"):
        end += len(line) + 1
        if stripped := line.strip():
            lines.append(stripped)
            ends.append(min(end, len(text)))
    return lines, ends


def _run(lines: list[str], at: int, texts: list[str], place: int) -> list[int]:
    """The lines from `at` on that follow the source from `place` on."""
    run = []
    while at < len(lines) and place < len(texts):
        # A numbered blank line leaves nothing once its number is gone.
        bare = texts[place] if lines[at] == texts[place] else _bare(lines[at])
        if bare == texts[place]:
            run.append(at)
            place += 1
        elif bare != "":
            break
        at += 1
    return run

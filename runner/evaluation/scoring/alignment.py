"""Works out which lines of which documents a delivered text shows.

A line's words alone cannot tell: `return None` is in every file, and two tests may differ only in
their names. So the text is read from the top, and each stretch is given to the place that it
follows for longest. The text is all that is read, so no renderer or tool reports on itself.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from runner.contract import Corpus, Document, Hit
from runner.evaluation.scoring.layouts import readings, split_lines

# A document's id and a line's number.
Line = tuple[str, int]

# Places tried for one stretch, besides the gold's own. It bounds the work on a file of equal lines.
_MAX_PLACES = 200
_HEADING = re.compile(r"(.+):(\d{1,9})-(\d{1,9})")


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


@dataclass(frozen=True)
class _Stretch:
    """Lines of the text that follow a source from its line at `index` on."""

    source: _Source
    index: int
    lines: list[int]
    # Whether its first line had to be undressed, and the number that stood before it.
    is_dressed: bool
    stated: int | None


def shown_lines(
    text: str, hits: Sequence[Hit], corpus: Corpus, gold: Collection[Line]
) -> Iterator[tuple[Line, int]]:
    """Each line of the hits' documents that the text shows, with the offset at which it ends there."""
    names = [name for name in dict.fromkeys(hit.document for hit in hits) if name in corpus]
    sources = [_source(corpus[name]) for name in names]
    lines, ends = split_lines(text, lambda line: any(line in source.places for source in sources))
    read = cache(partial(readings, documents=names))
    used: set[tuple[_Source, int]] = set()
    # A `path:first-last` line ends a stretch, and says where the next one claims to be.
    headings = {at: m for at, line in enumerate(lines) if (m := _HEADING.fullmatch(line)) and m[1] in names}

    def preference(stretch: _Stretch) -> tuple[int, ...]:
        """Of equally long ones: as headed, as written, as numbered, new, in the earliest hit, the gold."""
        source, index, length = stretch.source, stretch.index, len(stretch.lines)
        first, last = source.numbers[index], source.numbers[index + length - 1]
        holding = (
            h.document == source.id and (h.start or 1) <= first and last <= (h.end or last) for h in hits
        )
        rank = next((rank for rank, holds in enumerate(holding) if holds), len(hits))
        distance = 0 if stretch.stated is None else abs(first - stretch.stated)
        is_spanned = rank < len(hits) and hits[rank].start is not None
        is_other = not is_spanned and (source.id, first) not in gold
        heading = headings.get(stretch.lines[0] - 1)
        is_headed = heading and heading[1] == source.id and int(heading[2]) <= first <= int(heading[3])
        return not is_headed, stretch.is_dressed, distance, (source, index) in used, rank, is_other

    at = 0
    while at < len(lines):
        stretches = []
        for reading, stated in () if at in headings else read(lines[at]).items():
            places = [(source, index) for source in sources for index in source.places.get(reading, ())]
            places[_MAX_PLACES:] = [(s, i) for s, i in places[_MAX_PLACES:] if (s.id, s.numbers[i]) in gold]
            for source, index in places:
                run = _run(lines, at, source.texts, index, read, headings)
                stretches.append(_Stretch(source, index, run, reading != lines[at], stated))
        if not stretches:
            at += 1
            continue
        longest = max(len(stretch.lines) for stretch in stretches)
        best = min((stretch for stretch in stretches if len(stretch.lines) == longest), key=preference)
        used.add((best.source, best.index))
        for index, line in enumerate(best.lines, best.index):
            yield (best.source.id, best.source.numbers[index]), ends[line]
        at = best.lines[-1] + 1


def _run(
    lines: list[str],
    at: int,
    texts: list[str],
    index: int,
    read: Callable[[str], Collection[str]],
    scoring_points: Collection[int],
) -> list[int]:
    run = []
    while at < len(lines) and index < len(texts) and at not in scoring_points:
        if lines[at] == texts[index] or texts[index] in read(lines[at]):
            run.append(at)
            index += 1
        # A numbered blank line does not break the run.
        elif "" not in read(lines[at]):
            break
        at += 1
    return run

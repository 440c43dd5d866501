"""Works out which lines of which documents a delivered text shows.

A line's text alone is ambiguous: `return None` is in every file, and two tests may differ only in their
names. So the text is read from the top, and each run of lines is assigned to the location that it matches
for longest. Only the text is used, so no renderer or tool is trusted to report what it showed.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import compress, count

from runner.contract import Corpus, Document, Hit
from runner.evaluation.scoring.layouts import (
    TextLines,
    candidate_lines,
    is_elision,
    split_lines,
    without_export,
)
from runner.evaluation.scoring.mentions import Mention

# A document id and a line number.
Line = tuple[str, int]

# The most locations tried for one run, not counting gold ones. It bounds the work on repetitive files.
_MAX_LOCATIONS = 200
_HEADING = re.compile(r"(.+):(\d{1,9})-(\d{1,9})")
_EXPORTING_LANGUAGES = ("javascript", "typescript", "tsx")


@dataclass(frozen=True, eq=False)
class Source:
    """A document's non-blank lines, stripped."""

    id: str
    document: Document
    texts: list[str]
    line_numbers: list[int]
    # Maps each text to its indexes in `texts`.
    indexes_by_text: dict[str, list[int]]


@lru_cache(1024)
def _index_document(document: Document) -> Source:
    stripped = list(map(str.strip, document.lines))
    texts = list(filter(None, stripped))
    if document.language in _EXPORTING_LANGUAGES:
        texts = list(map(without_export, texts))
    indexes_by_text = defaultdict(list)
    for index, text in enumerate(texts):
        indexes_by_text[text].append(index)
    return Source(document.id, document, texts, list(compress(count(1), stripped)), indexes_by_text)


@dataclass(frozen=True)
class Run:
    """Lines of the delivered text that match consecutive lines of a source, starting at `index`."""

    source: Source
    index: int
    # The positions of the matching lines in the delivered text.
    positions: list[int]
    # Whether the first line matched only after a prefix or markup was removed.
    is_decorated: bool
    # The line number printed before the first line, if any.
    printed_number: int | None

    @property
    def stop(self) -> int:
        """The index of the source's first line after the run."""
        return self.index + len(self.positions)

    @property
    def first(self) -> int:
        return self.source.line_numbers[self.index]

    @property
    def last(self) -> int:
        return self.source.line_numbers[self.stop - 1]

    @property
    def is_long(self) -> bool:
        """Whether it is a chunk in its own right, which neither chance nor shuffling is likely to give."""
        return len(self.positions) >= 3


@dataclass(frozen=True)
class Alignment:
    lines: TextLines
    # In the text's order.
    runs: list[Run]
    # The `path:first-last` lines, by position.
    headings: dict[int, re.Match[str]]


def align(
    text: str, hits: Sequence[Hit], mentions: Sequence[Mention], corpus: Corpus, gold: Collection[Line]
) -> Alignment:
    """Aligns the text with the documents that it mentions."""
    mentioned = {mention.document for mention in mentions}
    names = [name for name in dict.fromkeys(hit.document for hit in hits) if name in mentioned]
    sources = [_index_document(corpus[name]) for name in names]
    text_lines = split_lines(text, lambda line: any(line in source.indexes_by_text for source in sources))
    lines = text_lines.stripped
    candidates_for = cache(partial(candidate_lines, documents=names))
    headings = _find_headings(lines, names)
    mention_starts = [mention.start for mention in mentions]
    used_starts: set[tuple[Source, int]] = set()
    chosen: list[Run] = []

    def lines_skipped(run: Run) -> float:
        """How far the run lies after the previous one, if the text reads as going on from that."""
        if not chosen or run.source is not chosen[-1].source or run.index < chosen[-1].stop:
            return math.inf
        skipped = run.index - chosen[-1].stop
        lines_between = run.positions[0] - chosen[-1].positions[-1] - 1
        goes_on = lines_between == 0 or (lines_between == 1 and is_elision(lines[run.positions[0] - 1]))
        return skipped if goes_on or not skipped else math.inf

    def tie_breaker(run: Run) -> tuple[float, ...]:
        """The sort key for runs of equal length. The lowest wins."""
        source = run.source
        first = run.first
        heading = headings.get(run.positions[0] - 1)
        matches_heading = heading and heading[1] == source.id and int(heading[2]) <= first <= int(heading[3])
        distance_from_printed = 0 if run.printed_number is None else abs(first - run.printed_number)
        is_repeat = (source, run.index) in used_starts
        earlier_mentions = bisect_right(mention_starts, text_lines.offsets[run.positions[0]] - 1)
        was_named_last = earlier_mentions and mentions[earlier_mentions - 1].document == source.id
        hit_rank = _first_containing_hit(hits, source.id, first, run.last)
        is_in_hit_span = hit_rank < len(hits) and hits[hit_rank].start is not None
        is_in_span_or_gold = is_in_hit_span or (source.id, first) in gold
        return (
            not matches_heading,
            run.is_decorated,
            distance_from_printed,
            is_repeat,
            not was_named_last,
            lines_skipped(run),
            hit_rank,
            not is_in_span_or_gold,
        )

    position = 0
    while position < len(lines):
        runs = []
        line = lines[position]
        if position not in headings:
            plain_forms = (line, without_export(line))
            for candidate, printed_number in candidates_for(line).items():
                starts = [
                    (source, index)
                    for source in sources
                    for index in source.indexes_by_text.get(candidate, ())
                ]
                if len(starts) > _MAX_LOCATIONS:
                    starts = _limit_locations(starts, gold)
                for source, index in starts:
                    positions = _match_run(lines, position, source.texts, index, candidates_for, headings)
                    runs.append(Run(source, index, positions, candidate not in plain_forms, printed_number))
        if runs and is_elision(line):
            # A mark for omitted code must not be taken for some stub's `...`.
            runs = [run for run in runs if position - 1 in headings or lines_skipped(run) == 0 or run.is_long]
        if not runs:
            position += 1
            continue
        longest = max(len(run.positions) for run in runs)
        tied = [run for run in runs if len(run.positions) == longest]
        best = min(tied, key=tie_breaker) if len(tied) > 1 else tied[0]
        used_starts.add((best.source, best.index))
        chosen.append(best)
        position = best.positions[-1] + 1
    return Alignment(text_lines, chosen, headings)


def _find_headings(lines: list[str], documents: Collection[str]) -> dict[int, re.Match[str]]:
    """Finds `path:first-last` lines, by position. A heading ends a run and says where the next comes from."""
    headings = {}
    for position, line in enumerate(lines):
        match = line[-1:].isdigit() and _HEADING.fullmatch(line)
        if match and match[1] in documents:
            headings[position] = match
    return headings


def _first_containing_hit(hits: Sequence[Hit], document: str, first: int, last: int) -> int:
    """Returns the index of the first hit that contains the lines, or `len(hits)` if none does."""
    for rank, hit in enumerate(hits):
        if hit.document == document and (hit.start or 1) <= first and last <= (hit.end or last):
            return rank
    return len(hits)


def _limit_locations(starts: list[tuple[Source, int]], gold: Collection[Line]) -> list[tuple[Source, int]]:
    """Keeps the first `_MAX_LOCATIONS`, and any later ones that are gold."""
    later_gold = [
        (source, index)
        for source, index in starts[_MAX_LOCATIONS:]
        if (source.id, source.line_numbers[index]) in gold
    ]
    return starts[:_MAX_LOCATIONS] + later_gold


def _match_run(
    lines: list[str],
    position: int,
    source_texts: list[str],
    index: int,
    candidates_for: Callable[[str], Collection[str]],
    heading_positions: Collection[int],
) -> list[int]:
    """Returns the positions of the lines, from `position` on, that match `source_texts` from `index` on."""
    positions = []
    while position < len(lines) and index < len(source_texts) and position not in heading_positions:
        if lines[position] == source_texts[index] or source_texts[index] in candidates_for(lines[position]):
            positions.append(position)
            index += 1
        # A numbered blank line does not break the run.
        elif "" not in candidates_for(lines[position]):
            break
        position += 1
    return positions

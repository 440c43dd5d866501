"""Evidence: the share of the gold's lines that the agent was really given."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from runner.contract import Corpus
from runner.metering.budget import Ruler
from runner.tasks.items import Gold, Item

BUDGETS = (500, 1000, 2000, 4000, 8000)
# Shorter lines (`)`, `pass`, `else:`) turn up in any code, so they prove nothing.
MIN_LINE_LENGTH = 6

# What may stand before a line: `12: `, `12\t`, `12 | `, `L12→`, `a.py:12:`, `a.py-12-`.
_PREFIX = re.compile(r"\s*(?:(?:\S.{0,300}?[:-])?L?\d+(?::\d+)?(?:\s*[:|→│-]|\s))?\s*")


@dataclass(frozen=True)
class _Passage:
    """A set of gold lines: how many there are, and where in the text each found one ends."""

    lines: int
    ends: Sequence[int]


def evidence_scores(
    item: Item, corpus: Corpus, located: Collection[str], ruler: Ruler, cut: int
) -> dict[str, float]:
    """`ruler` holds the text before the budget's cut. Nothing is scored for file-level gold."""
    spans = [gold for gold in item.gold if gold.start is not None]
    groups = [[span] for span in spans] if item.any_of else [spans]
    passages = [p for group in groups if (p := _passage(group, corpus, located, ruler.text)).lines]
    if not passages:
        return {}

    def share(end: int) -> float:
        return max(bisect_right(passage.ends, end) / passage.lines for passage in passages)

    ends = sorted({end for passage in passages for end in passage.ends})
    scores = {"evidence": share(cut)}
    for budget in BUDGETS:
        # Usually all of it fits, and one count settles every budget.
        fits_whole = not ends or ruler.tokens(ends[-1]) <= budget
        fitting = len(ends) if fits_whole else bisect_right(ends, budget, key=ruler.tokens)
        scores[f"evidence_at_{budget}"] = share(ends[fitting - 1]) if fitting else 0.0
    if ends and ends[0] <= cut:
        scores["tokens_to_evidence"] = ruler.tokens(ends[0])
    return scores


def _passage(spans: Sequence[Gold], corpus: Corpus, located: Collection[str], text: str) -> _Passage:
    numbers: dict[str, set[int]] = defaultdict(set)
    for span in spans:
        assert span.start is not None and span.end is not None
        numbers[span.document].update(range(span.start - 1, span.end))
    lines = [(name, corpus[name].lines[n].strip()) for name, found in numbers.items() for n in found]
    telling = [line for line in lines if len(line[1]) >= MIN_LINE_LENGTH] or [x for x in lines if x[1]]
    # The same words in a file that the arm did not return are a coincidence, not the gold.
    wanted = Counter(line for name, line in telling if name in located)
    ends = [end for line, times in wanted.items() for end in islice(_occurrences(line, text), times)]
    return _Passage(len(telling), sorted(ends))


def _occurrences(line: str, text: str) -> Iterator[int]:
    """The end of each line of `text` that is `line`, give or take a prefix and white space."""
    end = 0
    while (at := text.find(line, end)) >= 0:
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
        whole = text[start:end].rstrip()
        if whole.endswith(line) and _PREFIX.fullmatch(whole, 0, len(whole) - len(line)):
            yield end

"""Evidence: the share of the gold's lines that the agent was really given."""

from bisect import bisect_right
from collections.abc import Sequence

from runner.contract import Corpus, Hit
from runner.evaluation.items import Gold, Item
from runner.evaluation.scoring.alignment import Line, shown_lines
from runner.models.tokenizers.truncation import TokenTruncator

BUDGETS = (500, 1000, 2000, 4000, 8000)
# Shorter lines (`)`, `pass`, `else:`) tell an agent nothing.
MIN_LINE_LENGTH = 6

# For each way to be right: where in the text each delivered part of it ends, and how many parts it has.
Delivered = list[tuple[list[int], int]]

_NONE = dict.fromkeys(["evidence", *(f"evidence_at_{budget}" for budget in BUDGETS)], 0.0)


def evidence_scores(
    item: Item, corpus: Corpus, hits: Sequence[Hit], truncator: TokenTruncator, cut: int
) -> dict[str, float]:
    """`ruler` holds the text before the budget's cut. Nothing is scored for file-level gold."""
    is_tools = any(corpus[gold.document].schema for gold in item.gold)
    found = (
        _tools_delivered(item, corpus, truncator.text)
        if is_tools
        else _lines_delivered(item, corpus, hits, truncator, cut)
    )
    if not found:
        return {}
    if not any(delivered for delivered, _ in found):
        return dict(_NONE)
    ends = sorted({end for delivered, _ in found for end in delivered})

    def share(end: int) -> float:
        return max(bisect_right(delivered, end) / size for delivered, size in found)

    scores = {"evidence": share(cut)}
    for budget in BUDGETS:
        # Usually all of it fits, and one count settles every budget.
        fits_whole = truncator.tokens(ends[-1]) <= budget
        fitting = len(ends) if fits_whole else bisect_right(ends, budget, key=truncator.tokens)
        scores[f"evidence_at_{budget}"] = share(ends[fitting - 1]) if fitting else 0.0
    if ends[0] <= cut:
        scores["tokens_to_evidence"] = truncator.tokens(ends[0])
    return scores


def _tools_delivered(item: Item, corpus: Corpus, text: str) -> Delivered:
    """A tool counts once its whole schema is there, or its whole document."""
    ends = []
    for tool in map(corpus.__getitem__, item.qrels):
        found = [
            at + len(whole) for whole in (tool.schema, tool.text.strip()) if (at := text.find(whole)) >= 0
        ]
        ends += found[:1]
    return [(sorted(ends), len(item.qrels))]


def _lines_delivered(
    item: Item, corpus: Corpus, hits: Sequence[Hit], truncator: TokenTruncator, cut: int
) -> Delivered:
    spans = [gold for gold in item.gold if gold.start is not None]
    if {hit.document for hit in hits}.isdisjoint(span.document for span in spans):
        texts = (line for s in spans for line in corpus[s.document].lines[(s.start or 1) - 1 : s.end or 0])
        return [([], 1)] * any(map(str.strip, texts))
    groups = [[span] for span in spans] if item.any_of else [spans]
    passages = [lines for group in groups if (lines := informative_lines(group, corpus))]
    gold = set().union(*passages)
    shown: dict[Line, int] = {}
    for line, end in shown_lines(truncator.text[: max(cut, truncator.cut(BUDGETS[-1]))], hits, corpus, gold):
        if line in gold:
            shown.setdefault(line, end)
    return [(sorted(shown[line] for line in lines & shown.keys()), len(lines)) for lines in passages]


def informative_lines(spans: Sequence[Gold], corpus: Corpus) -> set[Line]:
    lengths = {
        (span.document, number): len(corpus[span.document].lines[number - 1].strip())
        for span in spans
        for number in range(span.start or 1, (span.end or 0) + 1)
    }
    telling = {line for line, length in lengths.items() if length >= MIN_LINE_LENGTH}
    return telling or {line for line, length in lengths.items() if length}

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.adapters.renderers.snippets import Snippets
from runner.contract import Hit, Reply
from runner.evaluation.items import Gold, Item
from runner.evaluation.scoring.alignment import shown_lines
from runner.evaluation.scoring.evidence import evidence_scores
from runner.models.tokenizers.tokenizer import Chars4
from runner.models.tokenizers.truncation import TokenTruncator
from support import snapshot_of

LINES = ["def total(rows):", "    count += 1", "", "    pass", "    count += 1", "    return count"]
BODY = "\n".join(LINES) + "\n"
CORPUS = snapshot_of({"a.py": BODY, "b.py": "def total():\n    return other\n", "c.py": "x=1\n"}).corpus
WHOLE = Gold("a.py", 1, 6)


def score(text, gold=(WHOLE,), located=("a.py", "b.py", "c.py"), budget=None, any_of=False):
    hits = [Hit(name) for name in located]
    ruler = TokenTruncator(text, Chars4())
    return evidence_scores(Item("q", "q", gold, "q", any_of=any_of), CORPUS, hits, ruler, ruler.cut(budget))


@pytest.mark.parametrize(
    "prefix", ["", "{}: ", "{}:", "  {}\t", "{} | ", "L{}→", "a.py:{}:", "src/a-b.py-{}-", "{} "]
)
def test_line_number_prefixes_are_tolerated(prefix):
    assert score("".join(prefix.format(n) + f"{line}\n" for n, line in enumerate(LINES, 1)))["evidence"] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.py:1-6 total\n", 0),
        ("    pass\n\n", 0),
        ("def total(rows):\n", 0.25),
        ("count += 1\n", 0.25),
        ("count += 1\n" * 5, 0.5),
        ("recount += 1\ncount += 10\n# return count\n", 0),
    ],
)
def test_only_whole_telling_lines_count_and_each_only_once(text, expected):
    assert score(text)["evidence"] == expected


def test_the_same_words_from_another_file_are_not_the_gold():
    assert score(BODY, located=["b.py"])["evidence"] == 0


def test_what_the_budget_cut_was_not_delivered():
    scores = score("filler\n" * 400 + BODY, budget=600)
    assert scores["evidence"] == scores["evidence_at_500"] == 0
    assert scores["evidence_at_1000"] == 1
    assert "tokens_to_evidence" not in scores


def test_tokens_until_the_first_gold_line():
    assert score("filler\n" * 400 + BODY)["tokens_to_evidence"] == (7 * 400 + len(LINES[0]) + 1) // 4


def test_any_definition_is_enough_but_labelled_spans_are_all_needed():
    gold, text = (WHOLE, Gold("b.py", 1, 2)), CORPUS["b.py"].text
    assert score(text, gold, any_of=True)["evidence"] == 1
    assert score(text, gold)["evidence"] == 2 / 6


def test_overlapping_spans_count_each_line_once():
    assert score(BODY, (WHOLE, Gold("a.py", 1, 2)))["evidence"] == 1


def test_gold_of_only_short_lines_is_still_scored():
    assert score("x=1\n", (Gold("c.py", 1, 1),))["evidence"] == 1


def test_file_level_gold_has_no_evidence():
    assert score(BODY, (Gold("a.py"),)) == {}


def test_a_twin_function_in_the_same_file_is_not_the_gold():
    body = "    rows = fetch()\n    check(rows)\n    return rows\n"
    corpus = snapshot_of({"a.py": f"def first():\n{body}def second():\n{body}"}).corpus
    item, ruler = Item("q", "q", (Gold("a.py", 5, 8),), "q"), TokenTruncator(corpus["a.py"].text, Chars4())
    assert evidence_scores(item, corpus, [Hit("a.py", 5, 8)], ruler, ruler.cut(17))["evidence"] == 0


spans = st.tuples(st.integers(1, 30), st.integers(0, 8)).map(lambda s: (s[0], min(30, s[0] + s[1])))


@given(st.lists(st.sampled_from(["same one", "same two", ""]), min_size=30, max_size=30), spans, spans)
def test_evidence_equals_a_count_by_line_number_even_where_lines_repeat(lines, gold, hit):
    corpus, hits = snapshot_of({"a.py": "\n".join(lines) + "\n"}).corpus, [Hit("a.py", *hit)]
    ruler = TokenTruncator(Snippets().render(Reply(hits), corpus), Chars4())
    scores = evidence_scores(
        Item("q", "q", (Gold("a.py", *gold),), "q"), corpus, hits, ruler, len(ruler.text)
    )
    wanted = [n for n in range(gold[0], gold[1] + 1) if lines[n - 1]]
    assert scores.get("evidence") == (
        sum(hit[0] <= n <= hit[1] for n in wanted) / len(wanted) if wanted else None
    )


AWKWARD = [
    "def f(a: list[int]) -> int:",
    '    :param a: x < y && "z"',
    "",
    "    - a bullet",
    "| a | b |",
    "12: twelve",
]
NAME = "docs/2024-01-05-post.md"
LAYOUTS = {
    "cat -n": lambda: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(AWKWARD, 1)),
    "grep -n": lambda: "".join(f"./{NAME}:{n}:{line}\n" for n, line in enumerate(AWKWARD, 1)),
    "vimgrep": lambda: "".join(f"{NAME}:{n}:1:{line}\n" for n, line in enumerate(AWKWARD, 1)),
    "grep": lambda: "".join(f"{NAME}:{line}\n" for line in AWKWARD),
    "gutter": lambda: "".join(f"│{line}\n" for line in AWKWARD),
    "marked": lambda: "".join(
        f"{'>' if n == 1 else ' '} {n} | {line}\n" for n, line in enumerate(AWKWARD, 1)
    ),
    "json": lambda: json.dumps({"results": [{"path": NAME, "content": "\n".join(AWKWARD)}]}),
    "json lines": lambda: json.dumps({"lines": AWKWARD}, indent=2),
    "xml": lambda: f'<chunk path="{NAME}">' + html.escape("\n".join(AWKWARD)) + "</chunk>",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layouts_that_tools_use(layout):
    corpus, ruler = (
        snapshot_of({NAME: "\n".join(AWKWARD)}).corpus,
        TokenTruncator(LAYOUTS[layout](), Chars4()),
    )
    item = Item("q", "q", (Gold(NAME, 1, 6),), "q")
    assert evidence_scores(item, corpus, [Hit(NAME)], ruler, len(ruler.text))["evidence"] == 1


def test_a_stated_line_number_decides_between_equal_lines():
    corpus = snapshot_of({"a.py": "first = 1\nsecond = 2\n" * 2}).corpus
    ruler = TokenTruncator("a.py:3:first = 1\na.py:4:second = 2\n", Chars4())
    items = [Item("q", "q", (Gold("a.py", start, start + 1),), "q") for start in (1, 3)]
    assert [evidence_scores(i, corpus, [Hit("a.py")], ruler, len(ruler.text))["evidence"] for i in items] == [
        0,
        1,
    ]


def test_a_heading_is_no_line_of_a_file_even_where_it_ends_like_one():
    corpus = snapshot_of({"a.py": "2\na.py:1-2\n"}).corpus
    assert list(shown_lines("a.py:1-2\n", [Hit("a.py")], corpus, ())) == []

import json
import math
import sys

import numpy as np
import pytest

from runner.analysis.caveats import break_even
from runner.analysis.points import PointScores
from runner.contract import Hit
from runner.evaluation.items import Gold, Item
from runner.evaluation.scoring.evidence import evidence_scores
from runner.models.tokenizers.tokenizer import Chars4
from runner.models.tokenizers.truncation import TokenTruncator
from runner.tasks.scorecards import RETRIEVAL
from support import add_arm, add_tool, jsonl, snapshot_of, write

LINES = "".join(f"value_{n} = compute({n})\n" for n in range(1, 250_000))


def declare_head_tool(name, lines, **settings):
    code = f"print('big.py:1-{lines}'); print(*open('big.py').readlines()[:{lines}], sep='', end='')"
    write(".", {f"{name}.py": code})
    step = {
        "run": [sys.executable, "-S", f"{{here}}/{name}.py"],
        "extract": [{"regex": r"\A(?P<path>\S+):(?P<start>1)-(?P<end>\d+)"}],
    }
    add_tool(name, capabilities={"search": [step]}, ready=False, **settings)


def test_a_tool_pays_for_its_opening_once_and_breaks_even(cli):
    write(
        ".",
        {
            "repo/big.py": LINES,
            "q.jsonl": jsonl(
                *({"query": f"a long question {n} " * 3, "gold": "big.py:1-5"} for n in range(4))
            ),
        },
    )
    add_arm("ten", "return [Hit('big.py', 1, 10)]")
    opening = [{"run": ["echo", "read me " * 100]}]
    declare_head_tool("same", 10)
    declare_head_tool("talkative", 10, opening=opening)
    declare_head_tool("brief", 5, opening=opening)
    cli.sweep(
        "arm=ten,same,talkative,brief",
        "task=labelled",
        "task.path=q.jsonl",
        "corpus=local",
        "corpus.path=repo",
    )
    ten, _, _, brief = cli.sql("SELECT context_tokens AS tokens, fixed_tokens AS fixed FROM summary")
    same, talkative, last = cli.sql("SELECT saving, break_even, reason FROM verdicts")
    assert (same["saving"], same["break_even"]) == (0, None)
    assert talkative["saving"] == pytest.approx(-brief["fixed"] / (4 * ten["tokens"]))
    assert talkative["break_even"] is None and "never pays back" in talkative["reason"]
    saved_per_query = ten["tokens"] - brief["tokens"]
    assert last["break_even"] == math.ceil(brief["fixed"] / saved_per_query) > 4
    assert last["saving"] < 0
    assert cli("export", "--out", "a.json").code == cli("verify", "a.json").code == cli("verify").code == 0


@pytest.mark.parametrize("budget", [300, 500, 2000])
def test_a_one_line_reply_is_truncated_and_scores_only_what_fits(budget):
    corpus = snapshot_of({"a.py": LINES[: LINES.index("value_201")]}).corpus
    truncator = TokenTruncator(
        "Found one.\n" + json.dumps({"file": "a.py", "source": corpus["a.py"].text}), Chars4()
    )
    cut = truncator.cut(budget)
    assert truncator.tokens(cut) == min(budget, truncator.tokens(len(truncator.text)))
    scores = evidence_scores(Item("", "", (Gold("a.py", 1, 200),), ""), corpus, [Hit("a.py")], truncator, cut)
    assert scores["evidence"] == truncator.text[:cut].count("\\n") / 200 > 0


def test_failed_queries_do_not_count_towards_break_even():
    def point(tokens, answered, fixed):
        scores = {"context_tokens": np.array(tokens) + fixed / len(tokens), "answered": np.array(answered)}
        return PointScores([{"fixed_tokens": fixed}], RETRIEVAL, [], [], scores)

    baseline = point([100.0] * 4, [1.0] * 4, 0)
    assert break_even(baseline, point([100.0, 100, 0, 0], [1.0, 1, 0, 0], 1000)) is None
    assert break_even(baseline, point([60.0, 0, 0, 0], [1.0, 0, 0, 0], 1000)) == 100

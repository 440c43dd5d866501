import json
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


def head(name, lines, **more):
    code = f"print('big.py:1-{lines}'); print(*open('big.py').readlines()[:{lines}], sep='', end='')"
    write(".", {f"{name}.py": code})
    step = {
        "run": [sys.executable, "-S", f"{{here}}/{name}.py"],
        "extract": [{"regex": r"\A(?P<path>\S+):(?P<start>1)-(?P<end>\d+)"}],
    }
    add_tool(name, capabilities={"search": [step]}, ready=False, **more)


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
    head("same", 10), head("talkative", 10, opening=opening), head("brief", 5, opening=opening)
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
    assert last["break_even"] == -(-brief["fixed"] // (ten["tokens"] - brief["tokens"])) > 4
    assert last["saving"] < 0
    assert cli("export", "--out", "a.json").code == cli("verify", "a.json").code == cli("verify").code == 0


@pytest.mark.parametrize("budget", [300, 500, 2000])
def test_a_one_line_reply_is_cut_inside_and_earns_what_fits(budget):
    corpus = snapshot_of({"a.py": LINES[: LINES.index("value_201")]}).corpus
    ruler = TokenTruncator(
        "Found one.\n" + json.dumps({"file": "a.py", "source": corpus["a.py"].text}), Chars4()
    )
    cut = ruler.cut(budget)
    assert ruler.tokens(cut) == min(budget, ruler.tokens(len(ruler.text)))
    scores = evidence_scores(Item("", "", (Gold("a.py", 1, 200),), ""), corpus, [Hit("a.py")], ruler, cut)
    assert scores["evidence"] == ruler.text[:cut].count("\\n") / 200 > 0


def test_failing_pays_nothing_back():
    def point(tokens, answered, fixed):
        scores = {"context_tokens": np.array(tokens) + fixed / len(tokens), "answered": np.array(answered)}
        return PointScores([{"fixed_tokens": fixed}], RETRIEVAL, [], [], scores)

    baseline = point([100.0] * 4, [1.0] * 4, 0)
    assert break_even(baseline, point([100.0, 100, 0, 0], [1.0, 1, 0, 0], 1000)) is None
    assert break_even(baseline, point([60.0, 0, 0, 0], [1.0, 0, 0, 0], 1000)) == 100

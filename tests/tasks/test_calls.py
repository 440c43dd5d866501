import json
import sys
from importlib.util import find_spec

import pytest

from runner.contract import Hit
from runner.evaluation.gold.outline import SymbolIndex
from runner.evaluation.gold.python_definitions import python_definitions
from runner.evaluation.scoring.sets import set_scores
from support import need, snapshot_of, write

FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": "class Cart:\n    def total(self):\n        return tax(1)\n\n\ndef tax(x):\n"
    "    return abs(x)\n",
    "shop/café.py": "from shop.cart import Cart\n\n\ndef pay(c: Cart):\n    return c.total()\n\n\n"
    "pay(Cart())\n",
}
STUCK_SERVER = """
import json, sys
begin = {"kind": "begin", "title": "Error loading workspace", "message": "no module"}
body = json.dumps({"jsonrpc": "2.0", "method": "$/progress", "params": {"token": 1, "value": begin}})
print(f"Content-Length: {len(body)}\\r\\n\\r\\n{body}", end="", flush=True)
sys.stdin.read()
"""
SHOP_SETTINGS = ("task=calls", "corpus=local", "corpus.path=repo")


@pytest.fixture
def shop():
    need(find_spec("basedpyright") and find_spec("pylsp_jsonrpc"), "the lsp extra")
    write("repo", FILES)


def test_gold_comes_from_the_server_once_and_every_arm_is_scored_on_sets(cli, shop):
    assert "asking basedpyright" in cli.sweep(*SHOP_SETTINGS, "arm=grep,graph,oracle,bm25").err
    rows = cli.sql("SELECT item, gold_symbols FROM results WHERE arm = 'graph'")
    gold = {}
    for row in rows:
        question = row["item"].partition("::")[2]
        gold[question] = [symbol.partition("::")[2] for symbol in row["gold_symbols"]]
    assert gold == {
        "tax:callers": ["Cart.total"],
        "tax:callees": [],
        "tax:impact": ["pay", "Cart.total"],
        "Cart.total:callers": ["pay"],
        "Cart.total:callees": ["tax"],
        "Cart.total:impact": ["<module>", "pay"],
        "pay:callers": ["<module>"],
        "pay:callees": ["Cart.total"],
        "pay:impact": ["<module>"],
    }
    scores = cli.sql("SELECT recall, precision, abstained, unsupported FROM summary")
    perfect = {"recall": 1, "precision": 1, "abstained": 1, "unsupported": 0}
    assert scores == [perfect] * 3 + [dict.fromkeys(perfect) | {"unsupported": 9}]
    assert cli.column("SELECT hit_metric FROM verdicts") == ["recall", None]
    assert "empty gold" in cli("report", "--format", "html").out
    assert cli("export", "--out", "a.json").code == 0
    assert cli("verify", "a.json").code == 0
    assert cli("verify").code == 0
    assert "asking" not in cli.sweep(*SHOP_SETTINGS, "arm=graph", "force=true").err


def test_any_language_server_can_be_given_as_a_command(cli, shop):
    command = [sys.executable, "-c", "from basedpyright.langserver import main; main()", "--stdio"]
    option = {"_target_": "runner.tasks.calls.Calls", "command": command, "ready": "Found . source"}
    write(".", {"conf/task/own.yaml": json.dumps(option)})
    cli.sweep("task=own", *SHOP_SETTINGS[1:], "arm=graph")
    assert cli.column("SELECT f1 FROM summary") == [1]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("exit('no licence')", "stopped before it could answer initialize: no licence"),
        (STUCK_SERVER, "says: Error loading workspace: no module"),
        ("import time; time.sleep(60)", "did not answer initialize in 1 s"),
    ],
)
def test_the_error_says_how_the_server_failed(cli, shop, code, cause):
    write(".", {"server.py": code})
    result = cli.sweep(*SHOP_SETTINGS, f"task.command='{sys.executable} server.py'", "task.timeout=1", code=2)
    assert cause in result.err


def test_a_missing_server_makes_the_cell_unavailable(cli):
    cli.sweep("task=calls", "task.command=no-such-server")
    assert cli.column("SELECT status || ': ' || reason FROM cells") == [
        "unavailable: task.command: no-such-server is not on the PATH"
    ]


@pytest.mark.parametrize(
    ("hit", "symbol"),
    [
        (Hit("a.py", 5), "A.f.inner"),
        (Hit("a.py", 6), "A.f"),
        (Hit("a.py", 2), "A"),
        (Hit("a.py", 2, 6, "f"), "A.f"),
        (Hit("a.py", 6, 6, "g"), "A.f"),
        (Hit("a.py", symbol="pkg.a.A::f"), "A.f"),
        (Hit("a.py", symbol="inner"), "A.f.inner"),
        (Hit("a.py", symbol="Method:a.py:A.f#1"), "A.f"),
        (Hit("a.py", symbol="File:a.py"), "<module>"),
        (Hit("a.py", 8), "<module>"),
        (Hit("a.py"), "<file>"),
    ],
)
def test_a_hit_is_identified_by_its_line_or_its_name(hit, symbol):
    text = (
        "class A:\n    @cached()\n    def f(self):\n        def inner():\n            g()\n"
        "        g()\ndef g(): ...\ng()\n"
    )
    definitions, _ = python_definitions(snapshot_of({"a.py": text}))
    assert SymbolIndex(definitions).identify(hit) == f"a.py::{symbol}"


def test_set_scores():
    assert set_scores(["a", "a", "x", "y"], ["a", "b"]) == {"recall": 0.5, "precision": 1 / 3, "f1": 0.4}
    assert set_scores([], ["a"]) == {"recall": 0, "precision": 0, "f1": 0}
    assert set_scores(["a"], []) == {}

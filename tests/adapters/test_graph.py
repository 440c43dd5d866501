import numpy as np
import pytest

from runner.adapters.retrievers.graph.linking import Linker
from runner.adapters.retrievers.graph.pagerank import personalised_pagerank
from runner.adapters.retrievers.graph.parsing import parse
from runner.adapters.retrievers.graph.retriever import Graph
from runner.corpora.toy import Toy
from support import snapshot_of


def edges(corpus, relation):
    linker = Linker({document.id: parse(document) for document in corpus})
    names = [f"{node.document}:{node.qualified_name}" for node in linker.nodes]
    return {(names[edge.source], names[edge.target]) for edge in linker.edges() if edge.relation == relation}


def test_python_calls_resolve_through_imports_scopes_and_inheritance():
    corpus = snapshot_of(
        {
            "src/pkg/__init__.py": "from .base import helper\n",
            "src/pkg/base.py": "def helper(): ...\nclass Base:\n    def save(self): ...\n",
            "src/pkg/decoy.py": "def helper(): ...\nclass Other:\n    def save(self): ...\n",
            "src/pkg/child.py": (
                "from pkg import helper as h, base\n"
                "class Child(base.Base):\n"
                "    def run(self):\n        self.save()\n        h()\n"
                "    def again(self):\n        super().save()\n        run()\n"
            ),
        }
    ).corpus
    assert edges(corpus, "inherits") == {("src/pkg/child.py:Child", "src/pkg/base.py:Base")}
    assert edges(corpus, "calls") == {
        ("src/pkg/child.py:Child.run", "src/pkg/base.py:Base.save"),
        ("src/pkg/child.py:Child.run", "src/pkg/base.py:helper"),
        ("src/pkg/child.py:Child.again", "src/pkg/base.py:Base.save"),
    }


def test_javascript_is_linked_too():
    corpus = Toy().load().corpus
    assert ("kiosk/screens.js:LoansScreen", "kiosk/screens.js:Screen") in edges(corpus, "inherits")
    assert ("kiosk/main.js:", "kiosk/client.js:KioskClient") in edges(corpus, "imports")
    assert edges(corpus, "calls") >= {
        ("kiosk/screens.js:LoansScreen.showLoans", "kiosk/screens.js:Screen.showText"),
        ("kiosk/main.js:startKiosk", "kiosk/scanner.js:looksLikeCard"),
    }


def test_cyclic_imports_and_bases_terminate():
    files = {
        "a.py": "from b import *\nclass A(B):\n    def f(self): self.g(); h()\n",
        "b.py": "from a import *\nclass B(A): ...\n",
    }
    assert edges(snapshot_of(files).corpus, "calls") == set()


def test_pagerank_equals_the_linear_systems_solution():
    links = [[(1, 0.5), (2, 0.5)], [(0, 1.0)], [(0, 0.25), (3, 0.75)], [(2, 1.0)]]
    transitions = np.zeros((4, 4))
    for node, neighbours in enumerate(links):
        for neighbour, share in neighbours:
            transitions[neighbour, node] = share
    exact = np.linalg.solve(np.eye(4) - 0.7 * transitions, [0.3, 0, 0, 0])
    pushed = personalised_pagerank(links, {0: 5.0}, 0.3, tolerance=1e-9)
    assert [pushed[node] for node in range(4)] == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    "query", ["next_opening_day", "next opening day", "next_openign_day", "dates.next_opening_day()"]
)
def test_a_name_gives_its_definition_and_then_its_neighbours(query, tmp_path):
    graph = Graph()
    graph.index(Toy().load().corpus, tmp_path)
    first, second, *_ = graph.search(query, 10)
    assert (first.symbol, second.symbol, second.via) == ("next_opening_day", "is_opening_day", "graph")


def test_a_question_reaches_code_that_shares_no_word_with_it(tmp_path):
    files = {
        "a.py": "from b import zz\ndef f():\n    'refund a payment'\n    zz()\n",
        "b.py": "def zz(): ...\n",
    }
    graph = Graph()
    graph.index(snapshot_of(files).corpus, tmp_path)
    assert [(hit.symbol, hit.via) for hit in graph.search("refund payment", 5)] == [
        ("f", "text"),
        ("zz", "graph"),
    ]

"""After any sequence of edits, an updated index gives the same answers as a rebuilt one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.adapters.retrievers import postings
from runner.adapters.retrievers.graph.retriever import Graph
from runner.adapters.retrievers.grep import Grep
from runner.adapters.retrievers.hybrid.retriever import Hybrid
from runner.contract import Hit
from runner.corpora.snapshot import changed_ids
from support import snapshot_of

# Few names, so that edits collide: they shadow, re-export, inherit from and orphan each other.
NAMES = ("alpha", "beta_two", "Gamma", "Delta")
PATHS = ("a.py", "b.py", "p/__init__.py", "p/a.py", "p/q/b.py", "tests/test_a.py", "a.ts", "p/a.go", "n.md")
FORMS = {
    "py": (
        "def {0}():\n    return {1}()",
        "class {0}({1}):\n    def {2}(self):\n        self.{0}(); super().{2}()",
        "from {3} import {0} as {1}",
        "from {3} import *",
        "import {3}\n{3}.{0}()",
        "def {0}(x: {1}):\n    y = {2}()\n    x.{2}(); y.{0}()",
        "def (",
    ),
    "ts": ("export function {0}() {{ {1}(); }}", "class {0} extends {1} {{\n  {2}() {{ this.{0}(); }}\n}}"),
    "go": ("func {0}() {{ {1}() }}", "type {0} struct{{}}", "func (x *{0}) {1}() {{ x.{2}() }}"),
    "md": ("{0} and {1}",),
}
QUERIES = (*NAMES, "beta two", "alpah", "Gamma.alpha", "where is alpha or Delta used\nin p/a.py")


@st.composite
def edits(draw):
    path = draw(st.sampled_from(PATHS))
    name = st.sampled_from(NAMES)
    module = st.sampled_from(("a", "b", "p", "p.a", "p.q.b"))
    block = st.builds(str.format, st.sampled_from(FORMS[path.rpartition(".")[2]]), name, name, name, module)
    return path, draw(st.none() | st.lists(block, max_size=5).map("\n".join))


def answers(retriever, corpus):
    results = [retriever.search(query, 10) for query in QUERIES]
    related = {}
    if hasattr(retriever, "related"):
        for target in {hit for hits in results for hit in hits if hit.symbol}:
            for relation in ("callers", "callees", "impact"):
                related[target, relation] = retriever.related(target, relation)
    return results, related


@pytest.mark.parametrize("retriever_class", [Graph, Hybrid, Grep])
@settings(max_examples=60)
@given(
    steps=st.lists(st.lists(edits(), min_size=1, max_size=4), min_size=2, max_size=6),
    min_patches=st.sampled_from((3, 50)),
)
@pytest.mark.slow
def test_updating_equals_rebuilding(retriever_class, steps, min_patches, tmp_path, monkeypatch):
    # With a low limit, the text index is sometimes patched and sometimes rebuilt.
    monkeypatch.setattr(postings, "_MIN_PATCHES", min_patches)
    files = {"keep.py": "def alpha():\n    beta_two()\n"}
    updated = retriever_class()
    before = snapshot_of(files).corpus
    updated.index(before, tmp_path)
    for step in steps:
        files = {path: text for path, text in (files | dict(step)).items() if text is not None}
        after = snapshot_of(files).corpus
        rebuilt = retriever_class()
        updated.update(after, changed_ids(before, after))
        rebuilt.index(after, tmp_path)
        assert answers(updated, after) == answers(rebuilt, after)
        before = after


def test_a_removed_file_leaves_nothing_in_the_graph(tmp_path):
    kept = {"a.py": "def alpha(): ...\n"}
    gone = {"p/q/b.py": "from a import alpha as x\ndef f(): x()\n", "c.go": "func (t T) g() { h() }\n"}
    updated = Graph()
    rebuilt = Graph()
    updated.index(snapshot_of(kept | gone).corpus, tmp_path)
    assert updated.related(Hit("a.py", 1, 1, "alpha"), "callers")
    updated.update(snapshot_of(kept).corpus, list(gone))
    rebuilt.index(snapshot_of(kept).corpus, tmp_path)
    assert vars(updated._code) == vars(rebuilt._code)

from pathlib import Path

import pytest

from runner.adapters.renderers.reads import Reads
from runner.adapters.renderers.snippets import Snippets
from runner.adapters.retrievers.graph.parsing import parse
from runner.contract import Document, Hit, Reply
from runner.evaluation.items import Gold, Item
from runner.execution.oracle import Oracle
from runner.targets import instantiate
from runner.tasks.symbol import Symbol
from support import retriever_config, snapshot_of

FILES = {
    "long.py": "def add_up():\n" + "    total = 1\n" * 149 + "done = True\n",
    "two.py": (
        "class A:\n    def save(self):\n        return needle\n\n"
        "class B(A):\n    def save(self):\n        return 2\n\n"
        'EXAMPLE = """\ndef save():\n"""\n' + "x = 1\n" * 60
    ),
}
CORPUS = snapshot_of(FILES).corpus


def spans(name, query, folder, corpus=CORPUS, **settings):
    retriever = instantiate({**retriever_config(name), **settings})
    retriever.index(corpus, folder)
    return [f"{hit.document}:{hit.start}-{hit.end}" for hit in retriever.search(query, 10)]


def headings(renderer, *hits):
    return [line for line in renderer.render(Reply(hits), CORPUS).split("\n") if ".py:" in line]


@pytest.mark.parametrize("name", ["grep", "graph", "hybrid", "fuzzy"])
def test_a_name_gives_its_whole_definitions(name, tmp_path):
    for query in ("add_up", "add up", "long.add_up"):
        assert spans(name, query, tmp_path)[0] == "long.py:1-150"
    assert spans(name, "save", tmp_path)[:2] == ["two.py:2-3", "two.py:6-7"]


def test_a_question_gives_only_the_start_of_a_long_definition(tmp_path):
    assert spans("graph", "why is add_up slow?", tmp_path)[0] == "long.py:1-60"
    assert spans("grep", "why is add_up slow?", tmp_path)[0] == "long.py:1-40"


def test_grep_reads_no_more_than_it_was_asked_for(tmp_path):
    assert spans("grep", "save", tmp_path) == ["two.py:2-3", "two.py:6-7"]
    assert spans("grep", "A.save", tmp_path) == ["two.py:2-3"]
    assert spans("grep", "needle", tmp_path) == ["two.py:2-3"]


def test_a_window_is_fixed(tmp_path):
    assert spans("grep_window", "A.save", tmp_path) == ["two.py:2-41", "two.py:6-45", "two.py:10-49"]
    assert spans("grep_window", "needle", tmp_path) == ["two.py:1-40"]
    assert spans("grep", "add_up", tmp_path, window=30) == ["long.py:1-30"]


def test_the_gold_is_the_whole_definition():
    items = Symbol().questions(snapshot_of(FILES), 0).items
    assert {item.id: item.gold for item in items}["add_up"] == (Gold("long.py", 1, 150),)


def test_snippets_cut_a_hit_with_an_end_only_when_told_to():
    assert headings(Snippets(), Hit("long.py", 1, 150)) == ["long.py:1-150"]
    assert headings(Snippets(), Hit("long.py", 1)) == ["long.py:1-60"]
    assert headings(Snippets(70), Hit("long.py", 1, 150)) == ["long.py:1-70"]


def test_reads_go_to_the_end_of_the_block_or_to_the_tools_own():
    assert headings(Reads(), Hit("long.py", 1, 1)) == ["long.py:1-150"]
    assert headings(Reads(), Hit("long.py", 1, 90)) == ["long.py:1-90"]
    assert headings(Reads(), Hit("two.py", 3)) == ["two.py:2-3"]
    assert headings(Reads(), Hit("long.py")) == ["long.py:1-40"]
    assert headings(Reads(lines=40), Hit("long.py", 1, 1)) == ["long.py:1-40"]


def test_reads_take_every_definition_of_the_first_hits_name():
    hits = [Hit("two.py", 2), Hit("long.py", 1), Hit("two.py", 6)]
    assert headings(Reads(), *hits) == ["two.py:2-3", "two.py:6-7"]
    assert headings(Reads(hits=1), *hits) == ["two.py:2-3"]
    assert headings(Reads(hits=2), *hits) == ["two.py:2-3", "long.py:1-150"]


def test_the_oracle_gives_every_definition_shortest_first():
    gold = (Gold("a.py", 1, 900), Gold("a.py", 901, 905), Gold("b.py", 1, 2))
    hits = Oracle().hits(Item("f", "f", gold, "f", any_of=True), 10)
    assert [(hit.document, hit.start) for hit in hits] == [("b.py", 1), ("a.py", 901), ("a.py", 1)]


@pytest.mark.parametrize("name", ["grep", "graph", "hybrid", "fuzzy"])
def test_an_export_macro_hides_neither_a_class_nor_its_methods(name, tmp_path):
    files = {path.name: path.read_text() for path in (Path(__file__).parent / "cpp_macro").iterdir()}
    expected = {
        "WaterPump": "8-13",
        "flowRate": "11-11",
        "WaterPump.flowRate": "11-11",
        "ValveState": "15-17",
    }
    for query, lines in expected.items():
        assert spans(name, query, tmp_path, snapshot_of(files).corpus)[0] == f"pump.h:{lines}"


def test_the_graph_sees_past_other_macros():
    code = (
        "class API(x) A final : public B {\n  Q_OBJECT\npublic:\n  void f() const LOCKED(m) {}\n"
        "  API inline int g() { return 1; }\n  BOOL h() { return 1; }\n};\nstruct POINT origin = {0};\n"
    )
    definitions = parse(Document("a.cpp", code, "cpp")).definitions
    assert [(each.name, each.start) for each in definitions] == [("A", 1), ("f", 4), ("g", 5), ("h", 6)]


@pytest.mark.parametrize(
    "head",
    [
        "class DllExport A : public B",
        "class Standard_EXPORT A",
        "class mylib_export A final",
        "class API A // the pump\n  : public B",
        "class API A /* the pump */",
        "class [[nodiscard]] API A",
        "class API [[nodiscard]] A",
        "struct API alignas(16) A",
        "class __declspec(dllexport) A",
        'class __attribute__((visibility("default"))) A : public B',
    ],
)
def test_every_form_of_export_macro_leaves_the_class_and_its_methods(head):
    code = f"{head} {{\npublic:\n  int f() {{ return 1; }}\n}};\nclass DataExport {{ int g() {{}} }};\n"
    definitions = parse(Document("a.h", code, "cpp")).definitions
    assert [each.name for each in definitions] == ["A", "f", "DataExport", "g"]

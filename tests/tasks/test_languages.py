import shutil

import pytest

from runner.corpora.toy import Toy
from runner.errors import NotApplicable
from runner.tasks.fuzzy_symbol import FuzzySymbol
from runner.tasks.symbol import Symbol
from support import need, snapshot_of, write

FILES = {
    "a.ts": "export interface Shape {\n  side: number;\n}\nexport function area(\n  s: Shape,\n"
    "): number {\n  return 1;\n}\n",
    "-b.go": "package b\n\ntype Tree struct{}\n\nfunc (t *Tree) Walk() {\n}\n",
    "c d.rs": "struct Glob;\nimpl Glob {\n    fn compile(&self) {\n    }\n}\nconst N: u8 = 1;\n",
    "E.java": "class E {\n  int field;\n  void area() {\n  }\n}\n",
    "f.h": "int declared(void);\nstatic int\nsum(int a) {\n  return a;\n}\n",
    "g.js": "var options = {\n  a: 1,\n};\n",
}


@pytest.fixture
def ctags():
    need(shutil.which("ctags"), "universal-ctags")


def gold(questions):
    return {item.query: [(g.document, g.start, g.end) for g in item.gold] for item in questions.items}


def test_a_corpus_without_python_gets_its_gold_from_ctags(ctags):
    assert gold(Symbol().questions(snapshot_of(FILES), 0)) == {
        "Shape": [("a.ts", 1, 3)],
        "area": [("E.java", 3, 4), ("a.ts", 4, 8)],
        "Tree": [("-b.go", 3, 3)],
        "Walk": [("-b.go", 5, 6)],
        "Glob": [("c d.rs", 1, 1)],
        "compile": [("c d.rs", 3, 4)],
        "E": [("E.java", 1, 5)],
        "sum": [("f.h", 3, 5)],
    }


def test_languages_choose_what_is_asked_but_not_what_is_right(ctags):
    snapshot = snapshot_of(FILES | {"p.py": "def only(): ...\n"})
    by_default = Symbol().questions(snapshot, 0)
    assert list(gold(by_default)) == ["only"]
    assert "task.languages=all" in by_default.notes[0]
    assert gold(Symbol(languages="java").questions(snapshot, 0))["area"] == [("E.java", 3, 4), ("a.ts", 4, 8)]
    assert len(Symbol(languages="all").questions(snapshot, 0).items) == 9
    with pytest.raises(NotApplicable, match="ruby"):
        Symbol(languages=["ruby"]).questions(snapshot, 0)


def test_the_graph_finds_them_all_even_qualified(cli, ctags):
    write("repo", {name.replace(" ", ""): text for name, text in FILES.items()})
    cli.sweep("corpus=local", "corpus.path=repo", "arm=graph", "task.variants=[exact,qualified]")
    assert cli.sql("SELECT items, acc_at_1, evidence FROM summary") == [
        {"items": 16, "acc_at_1": 1, "evidence": 1}
    ]
    assert {"Tree.Walk", "Glob.compile", "E.area"} & set(cli.column("SELECT query FROM results")) >= {
        "Tree.Walk"
    }


def test_without_ctags_the_cell_is_unavailable(cli, monkeypatch):
    write("repo", FILES)
    monkeypatch.setenv("PATH", "")
    assert "apt install universal-ctags" in cli.sweep("corpus=local", "corpus.path=repo").err
    assert cli.column("SELECT status FROM cells") == ["unavailable"]


def test_a_qualified_name_keeps_only_its_own_definitions():
    files = {"a.py": "class A:\n    def f(self): ...\n", "p/__init__.py": "def f(): ...\n"}
    task = Symbol(variants=["qualified"])
    found = {q: g for seed in range(8) for q, g in gold(task.questions(snapshot_of(files), seed)).items()}
    assert found == {"a.A": [("a.py", 1, 2)], "A.f": [("a.py", 2, 2)], "p.f": [("p/__init__.py", 1, 1)]}


def test_absent_names_are_nowhere_and_reward_silence(cli):
    snapshot = Toy().load()
    everything = "".join(document.text for document in snapshot.corpus).lower()
    items = FuzzySymbol(variants=["absent"]).questions(snapshot, 0).items
    assert len(items) == 130
    assert not any(item.gold or item.query.lower() in everything for item in items)
    assert "abstained" in cli.sweep("arm=graph,blind,oracle", "task.variants=[exact,absent]").out
    assert cli.column("SELECT abstained FROM summary") == [1, 0, 1]
    assert cli.column("SELECT DISTINCT acc_at_1 FROM results WHERE tags['variant'] = 'absent'") == [None]


def test_what_ctags_gets_wrong_in_scripts_is_not_asked(ctags):
    files = {
        "a.js": "res.header =\nres.get = function(field){\n};\nvar made = (function () {\n})();\n"
        "run(function () {\n  function inner() {}\n});\nfunction json() {}\n",
        "b.js": "res.format({\n  json: function(){\n  }\n});\n",
        "c.d.ts": "export interface Shape {}\n",
    }
    questions = Symbol(variants=["qualified"]).questions(snapshot_of(files), 0)
    asked = gold(questions)
    assert "c.Shape" in asked
    assert not [q for q in asked if "nonymous" in q or q.endswith((".res", ".made"))]
    assert all(len(spans) == 2 for query, spans in asked.items() if query == "a.json")

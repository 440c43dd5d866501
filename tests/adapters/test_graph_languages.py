"""In each language, `entry` calls one of two definitions with the same name, and the graph must pick it."""

import pytest

from runner.adapters.retrievers.graph.retriever import Graph
from runner.contract import Hit
from support import snapshot_of

CASES = {
    "python imports and scopes": (
        {
            "pkg/a.py": "def run(): ...\ndef shadowed(): ...\n",
            "pkg/json.py": "def run(): ...\ndef dumps(): ...\n",
            "pkg/__init__.py": "",
            "pkg/m.py": "import json\nfrom .a import shadowed\ndef entry(shadowed):\n"
            "    from pkg.a import run as go\n    go(); shadowed(); json.dumps()\n",
        },
        {"pkg/a.py:run"},
    ),
    "python types": (
        {
            "a.py": "class A:\n    def run(self): ...\n    def stop(self): ...\n    @property\n"
            "    def size(self): ...\nclass B:\n    def run(self): ...\n    def stop(self): ...\n"
            "def make():\n    return B()\n",
            "m.py": "from a import *\nclass C:\n    def __init__(self, a: 'A | None'):\n        self.a = a\n"
            "    def entry(self, unknown, many: list[A]):\n        self.a.run(); self.a.size; self.a.stop\n"
            "        b = make()\n        b.stop(); unknown.run(); many.stop()\n",
        },
        {"a.py:A.run", "a.py:A.size", "a.py:make", "a.py:B.stop"},
    ),
    "javascript": (
        {
            "a.js": "exports.run = function () {};\n",
            "b.js": "export function run() {}\nexport default function start() {}\n",
            "m.js": "const a = require('./a');\nimport go from './b.js';\nvar app = {};\n"
            "app.stop = function stop() {};\napp.entry = function entry() {\n"
            "  a.run(); go(); this.stop();\n};\n",
        },
        {"a.js:run", "b.js:start", "m.js:app.stop"},
    ),
    "typescript": (
        {
            "lib/a.ts": "export class Base {\n  run(): void {}\n}\nexport class A<T> extends Base {}\n",
            "lib/b.ts": "export class B {\n  run(): void {}\n}\nexport function stop() {}\n",
            "lib/index.ts": "export * from './a';\nexport { stop as halt } from './b';\n",
            "m.tsx": "import { A, halt } from './lib';\nclass M {\n  constructor(private a: A<number>) {}\n"
            "  entry() {\n    this.a.run(); halt();\n    return <p/>;\n  }\n}\n",
        },
        {"lib/a.ts:Base.run", "lib/b.ts:stop"},
    ),
    "go": (
        {
            "store/base.go": "package store\ntype Base struct{}\nfunc (b *Base) Run() {}\n",
            "store/a.go": "package store\ntype A struct {\n\t*Base\n}\n"
            "func New() (*A, error) { return nil, nil }\n",
            "errors/b.go": "package errors\ntype B struct{}\nfunc (b B) Run() {}\nfunc New() {}\n"
            "func help() {}\n",
            "help.go": "package main\nfunc help() {}\n",
            "m.go": 'package main\nimport (\n\t"errors"\n\t"example.invalid/app/store"\n)\nfunc entry() {\n'
            "\ta, _ := store.New()\n\ta.Run()\n\terrors.New()\n\thelp()\n}\n",
        },
        {"store/a.go:New", "store/base.go:Base.Run", "help.go:help"},
    ),
    "rust": (
        {
            "src/lib.rs": "mod a;\nmod b;\nmod m;\n",
            "src/a.rs": "pub trait Stop {\n    fn stop(&self) {}\n}\npub struct A;\n"
            "impl Stop for A {}\nimpl A {\n"
            "    pub fn new() -> Result<Self, E> { Ok(A) }\n    pub fn run(&self) {}\n}\n",
            "src/b.rs": "pub struct B;\nimpl B {\n    pub fn run(&self) {}\n}\npub fn help() {}\n",
            "src/m.rs": "use crate::a::{self, A};\nfn entry() {\n    let a = A::new()?;\n    a.run();\n"
            "    a.stop();\n    super::b::help();\n}\n",
        },
        {"src/a.rs:A.new", "src/a.rs:A.run", "src/a.rs:Stop.stop", "src/b.rs:help"},
    ),
    "java": (
        {
            "src/x/A.java": "package x;\npublic class A {\n  A() {}\n  public void run() {}\n}\n",
            "src/y/A.java": "package y;\npublic class A {\n  public void run() {}\n}\n",
            "src/z/Base.java": "package z;\nclass Base {\n  void help() {}\n}\n",
            "src/z/M.java": "package z;\nimport x.A;\nclass M extends Base {\n  private A a;\n"
            "  void entry() {\n"
            "    a = new A();\n    a.run();\n    help();\n  }\n}\n",
        },
        {"src/x/A.java:A", "src/x/A.java:A.run", "src/z/Base.java:Base.help"},
    ),
    "c": (
        {
            "a.h": "int run(void);\n",
            "a.c": '#include "a.h"\nint run(void) { return 0; }\nstatic void help(void) {}\n',
            "b.c": "int run(void) { return 1; }\nchar *linked(void) { return 0; }\n",
            "m.c": '#include "a.h"\nstatic void help(void) {}\nvoid entry(void) {\n'
            "  run(); help(); linked();\n}\n",
        },
        {"a.c:run", "m.c:help", "b.c:linked"},
    ),
    "cpp": (
        {
            "a.h": "namespace n {\nclass Base {\n public:\n  void help() {}\n};\nclass A : public Base {\n"
            "  void run();\n  void entry(B *b);\n};\nstruct B {\n  void run() {}\n  void stop() {}\n};\n}\n",
            "a.cpp": '#include "a.h"\nvoid n::A::run() {}\nvoid A::entry(n::B *b) {\n'
            "  run(); this->help(); b->stop(); std::run();\n}\n",
        },
        {"a.cpp:A.run", "a.h:Base.help", "a.h:B.stop"},
    ),
}


def build_graph(files, folder, **settings):
    graph = Graph(**settings)
    graph.index(snapshot_of(files).corpus, folder)
    return graph


def names(hits):
    return {f"{hit.document}:{hit.symbol}" for hit in hits}


@pytest.mark.parametrize("case", CASES)
def test_callees_and_callers_agree(case, tmp_path):
    files, expected = CASES[case]
    graph = build_graph(files, tmp_path)
    entry = graph.search("entry", 1)[0]
    callees = graph.related(entry, "callees")
    assert names(callees) == expected
    for callee in callees:
        assert names([entry]) <= names(graph.related(callee, "callers"))


def test_impact_goes_two_calls_up_and_no_further(tmp_path):
    graph = build_graph({"a.py": "def a(): ...\ndef b(): a()\ndef c(): b()\ndef d(): c()\na()\n"}, tmp_path)
    assert names(graph.related(Hit("a.py", 1, 1, "a"), "impact")) == {"a.py:b", "a.py:c", "a.py:None"}


def test_a_guess_is_opt_in_and_labelled(tmp_path):
    files = {"a.py": "class A:\n    def rare(self): ...\ndef f(x): x.rare()\n"}
    target = Hit("a.py", 2, 2, "A.rare")
    assert build_graph(files, tmp_path).related(target, "callers") == []
    assert [hit.via for hit in build_graph(files, tmp_path, guess=True).related(target, "callers")] == [
        "guess"
    ]


def test_qualified_absent_and_plain_words(tmp_path):
    both = "class A:\n    def save(self): ...\nclass B:\n    def save(self): ...\n"
    graph = build_graph(
        {"a.py": both, "b.py": "def save(): ...\n", "c.md": "a safe place"}, tmp_path, neighbours=0
    )
    assert names(graph.search("B.save", 9)) == {"a.py:B.save"}
    assert names(graph.search("b.save", 9)) == {"b.py:save"}
    assert graph.search("save_everything", 9) == []
    assert "c.md" in {hit.document for hit in graph.search("safe", 9)}

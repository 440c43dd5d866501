import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.adapters.retrievers.bm25 import Bm25
from runner.adapters.retrievers.fuzzy import Fuzzy
from runner.adapters.retrievers.hybrid.retriever import Hybrid
from runner.adapters.retrievers.router import Router
from runner.adapters.retrievers.tfidf import Tfidf
from runner.corpora.catalogs.public import ContextweaverCatalog, LiveMcpBench
from runner.corpora.catalogs.tool_lists import Tools
from runner.corpora.catalogs.toy import ToyTools
from runner.errors import InputError
from runner.evaluation.catalog_sizing import with_sized_catalogs
from runner.tasks.gold_entries import GoldReader
from runner.tasks.routing import Routing
from support import ROOT, dataset, jsonl, write

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
MCP = [{"name": "forecast", "description": "Tells the weather.", "inputSchema": SCHEMA}]
OPENAI = [
    {
        "type": "function",
        "function": {"name": "forecast", "description": "Tells the weather.", "parameters": SCHEMA},
    }
]


def load(value, **settings):
    write(".", {"t.json": json.dumps(value)})
    return Tools("t.json", **settings).load()


@pytest.fixture
def public(monkeypatch):
    monkeypatch.setenv("CTXBENCH_MIRROR", str(dataset("contextweaver").parent))


@pytest.mark.parametrize(
    "value", [{"tools": MCP}, {"jsonrpc": "2.0", "result": {"tools": MCP}}, OPENAI, {"tools": OPENAI}]
)
def test_every_shape_is_the_same_catalog(value):
    assert load(value).corpus.documents == load(MCP).corpus.documents
    assert json.loads(load(value).corpus["forecast"].schema) == MCP[0]


def test_tools_that_share_a_name_stay_apart():
    write("servers", {"a.json": json.dumps([*MCP, {"name": "own"}]), "b.json": json.dumps(MCP)})
    assert [d.id for d in Tools("servers").load().corpus] == ["a/forecast", "b/forecast", "own"]
    assert [d.id for d in load([*MCP * 2, {"name": "forecast"}]).corpus] == ["forecast", "forecast#2"]


def test_a_running_servers_tools_with_the_users_labels(cli, tmp_path):
    write(".", {"q.jsonl": jsonl({"query": "three", "gold": ["three"]})})
    script = ROOT / "tests/adapters/bridge/mock_server.py"
    server = f"corpus.server={sys.executable} {script} pages {tmp_path}/pids"
    cli.sweep("corpus=tools", server, "task=labelled", "task.path=q.jsonl", "arm=router")
    assert cli.sql("SELECT acc_at_1, evidence FROM results") == [{"acc_at_1": 1, "evidence": 1}]
    assert cli.column("SELECT corpus_documents FROM cells") == [3]


def test_the_embedded_catalog():
    catalog = ToyTools().read()
    assert (len({tool.namespace for tool in catalog.tools.values()}), len(catalog.queries)) == (8, 200)
    assert sum(query.gold[0] in catalog.mock_results for query in catalog.queries) >= 100
    assert "model-labelled" in catalog.method


@pytest.mark.parametrize(
    ("size", "said"),
    [(50, "0 other real ones and 0 synthetic"), (10_000, "1 other real ones (a file) and 9,935 synthetic")],
)
def test_a_sized_catalog_keeps_the_gold_and_says_what_fills_it(size, said):
    write(".", {"more.json": json.dumps(MCP)})
    snapshot = ToyTools(size=size, distractors=["more.json"]).load()
    questions = with_sized_catalogs(Routing().questions(snapshot, 0), snapshot, 0)
    assert {len(found.corpus) for found in questions.snapshots.values()} == {size}
    assert len(questions.items) == 200
    assert all(name in questions.snapshots[i.snapshot].corpus for i in questions.items for name in i.qrels)
    assert said in questions.notes[-1]


@pytest.mark.parametrize("arm", [Bm25, Tfidf, Fuzzy, Hybrid, Router])
def test_chinese_and_accented_text_is_searchable(arm, tmp_path):
    said = {
        "a": "Sends a letter.",
        "b": "查询城市的天气预报",
        "c": "发送电子邮件",
        "d": "Réserve une table au café.",
    }
    retriever = arm()
    retriever.index(load([{"name": n, "description": text} for n, text in said.items()]).corpus, tmp_path)
    assert [retriever.search(query, 1)[0].document for query in ("明天的天气", "cafe", "réserve")] == [
        "b",
        "d",
        "d",
    ]


@pytest.mark.parametrize(
    ("source", "k", "least"), [(ContextweaverCatalog, 5, 0.84), (LiveMcpBench, 10, 0.50)]
)
def test_the_router_keeps_its_recall_on_public_catalogs(source, k, least, public, tmp_path):
    snapshot, router = source().load(), Router()
    router.index(snapshot.corpus, tmp_path)
    items = Routing().questions(snapshot, 0).items
    found = [
        len(i.qrels.keys() & {h.document for h in router.search(i.query, k)}) / len(i.qrels) for i in items
    ]
    assert sum(found) / len(found) >= least


def test_the_routing_spec_reports_recall_by_namespace_and_schema_tokens(cli):
    assert (
        "schema tokens" in cli("run", "routing", "arm=bm25,router", "corpus.size=100", "tokenizer=chars4").out
    )
    assert cli.column("SELECT count(DISTINCT tags['namespace']) FROM results") == [8]
    bm25, router = cli.column("SELECT recall_at_5 FROM summary")
    assert router > bm25
    assert all(
        json.loads(line)["inputSchema"] for line in cli.column("SELECT text FROM contexts")[0].splitlines()
    )


KEYS = st.sampled_from(
    ["tools", "name", "function", "description", "inputSchema", "properties", "result", "tags", "x"]
)


@given(
    st.recursive(
        st.sampled_from([None, 1, "", "a", "\ud800"]), lambda v: st.lists(v) | st.dictionaries(KEYS, v)
    )
)
def test_any_catalog_is_read_or_refused(value):
    try:
        assert all(json.loads(document.schema)["name"] == document.id for document in load(value).corpus)
    except InputError as error:
        assert "t.json" in str(error)


@pytest.mark.parametrize(
    "value",
    [
        {"name": "gateway", "servers": [{"tools": MCP}]},
        [{"result": {"protocolVersion": "1", "serverInfo": {"name": "wx"}}}, {"result": {"tools": MCP}}],
        [{"tools": MCP}, {"name": "down", "error": "timeout"}, {"name": "idle", "tools": None}],
        [{"name": "forecast", "description": "Tells the weather.", "parameters": json.dumps(SCHEMA)}],
        [{"toolSpec": MCP[0] | {"inputSchema": {"json": SCHEMA}}}],
        {"tools": [{"functionDeclarations": [OPENAI[0]["function"]]}]},
    ],
)
def test_envelopes_and_servers_are_no_tools(value):
    assert load(value).corpus.documents == load(MCP).corpus.documents


def test_a_clients_config_points_to_the_server_setting():
    with pytest.raises(InputError, match="give that as corpus"):
        load({"mcpServers": {"fs": {"type": "stdio", "command": "npx", "args": ["x"]}}})


def test_gold_may_always_name_its_server():
    reader = GoldReader(load({"a": [*MCP, {"name": "own"}], "b": MCP}), None)
    assert reader.read("a/own").document == "own"
    with pytest.raises(InputError, match="several tools: a/forecast, b/forecast"):
        reader.read("forecast")

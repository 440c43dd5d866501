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


def load_catalog(value, **settings):
    write(".", {"t.json": json.dumps(value)})
    return Tools("t.json", **settings).load()


@pytest.fixture
def public_catalogs(monkeypatch):
    monkeypatch.setenv("CTXBENCH_MIRROR", str(dataset("contextweaver").parent))


@pytest.mark.parametrize(
    "value", [{"tools": MCP}, {"jsonrpc": "2.0", "result": {"tools": MCP}}, OPENAI, {"tools": OPENAI}]
)
def test_every_list_format_gives_the_same_catalog(value):
    assert load_catalog(value).corpus.documents == load_catalog(MCP).corpus.documents
    assert json.loads(load_catalog(value).corpus["forecast"].schema) == MCP[0]


def test_tools_that_share_a_name_get_distinct_ids():
    write("servers", {"a.json": json.dumps([*MCP, {"name": "own"}]), "b.json": json.dumps(MCP)})
    assert [document.id for document in Tools("servers").load().corpus] == ["a/forecast", "b/forecast", "own"]
    assert [document.id for document in load_catalog([*MCP * 2, {"name": "forecast"}]).corpus] == [
        "forecast",
        "forecast#2",
    ]


def test_a_running_servers_tools_are_scored_against_the_users_labels(cli, tmp_path):
    write(".", {"q.jsonl": jsonl({"query": "three", "gold": ["three"]})})
    script = ROOT / "tests/mocks/mock_server.py"
    server = f"corpus.server={sys.executable} {script} pages {tmp_path}/pids"
    cli.sweep("corpus=tools", server, "task=labelled", "task.path=q.jsonl", "arm=router")
    assert cli.sql("SELECT acc_at_1, evidence FROM results") == [{"acc_at_1": 1, "evidence": 1}]
    assert cli.column("SELECT corpus_documents FROM cells") == [3]


def test_the_built_in_catalog_has_its_namespaces_queries_and_mock_results():
    catalog = ToyTools().read()
    assert len({tool.namespace for tool in catalog.tools.values()}) == 8
    assert len(catalog.queries) == 200
    assert sum(query.gold[0] in catalog.mock_results for query in catalog.queries) >= 100
    assert "model-labelled" in catalog.method


@pytest.mark.parametrize(
    ("size", "expected_note"),
    [(50, "0 other real ones and 0 synthetic"), (10_000, "1 other real ones (a file) and 9,935 synthetic")],
)
def test_a_sized_catalog_keeps_the_gold_and_notes_its_padding(size, expected_note):
    write(".", {"more.json": json.dumps(MCP)})
    snapshot = ToyTools(size=size, distractors=["more.json"]).load()
    sized = with_sized_catalogs(Routing().questions(snapshot, 0), snapshot, 0)
    assert {len(catalog.corpus) for catalog in sized.snapshots.values()} == {size}
    assert len(sized.items) == 200
    for item in sized.items:
        assert all(name in sized.snapshots[item.snapshot].corpus for name in item.qrels)
    assert expected_note in sized.notes[-1]


@pytest.mark.parametrize("arm", [Bm25, Tfidf, Fuzzy, Hybrid, Router])
def test_chinese_and_accented_text_is_searchable(arm, tmp_path):
    descriptions = {
        "a": "Sends a letter.",
        "b": "查询城市的天气预报",
        "c": "发送电子邮件",
        "d": "Réserve une table au café.",
    }
    tools = [{"name": name, "description": text} for name, text in descriptions.items()]
    retriever = arm()
    retriever.index(load_catalog(tools).corpus, tmp_path)
    top_hits = [retriever.search(query, 1)[0].document for query in ("明天的天气", "cafe", "réserve")]
    assert top_hits == ["b", "d", "d"]


@pytest.mark.parametrize(
    ("source", "k", "min_recall"), [(ContextweaverCatalog, 5, 0.84), (LiveMcpBench, 10, 0.50)]
)
def test_the_router_keeps_its_recall_on_public_catalogs(source, k, min_recall, public_catalogs, tmp_path):
    snapshot = source().load()
    router = Router()
    router.index(snapshot.corpus, tmp_path)
    recalls = []
    for item in Routing().questions(snapshot, 0).items:
        retrieved = {hit.document for hit in router.search(item.query, k)}
        recalls.append(len(item.qrels.keys() & retrieved) / len(item.qrels))
    assert sum(recalls) / len(recalls) >= min_recall


def test_the_routing_spec_reports_recall_by_namespace_and_schema_tokens(cli):
    result = cli("run", "routing", "arm=bm25,router", "corpus.size=100", "tokenizer=chars4")
    assert "schema tokens" in result.out
    assert cli.column("SELECT count(DISTINCT tags['namespace']) FROM results") == [8]
    bm25, router = cli.column("SELECT recall_at_5 FROM summary")
    assert router > bm25
    first_context = cli.column("SELECT text FROM contexts")[0]
    assert all(json.loads(line)["inputSchema"] for line in first_context.splitlines())


CATALOG_KEYS = st.sampled_from(
    ["tools", "name", "function", "description", "inputSchema", "properties", "result", "tags", "x"]
)
JSON_VALUES = st.recursive(
    st.sampled_from([None, 1, "", "a", "\ud800"]),
    lambda children: st.lists(children) | st.dictionaries(CATALOG_KEYS, children),
)


@given(JSON_VALUES)
def test_any_json_is_loaded_or_rejected_with_the_file_name(value):
    try:
        for document in load_catalog(value).corpus:
            assert json.loads(document.schema)["name"] == document.id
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
def test_envelopes_and_servers_are_not_mistaken_for_tools(value):
    assert load_catalog(value).corpus.documents == load_catalog(MCP).corpus.documents


def test_an_mcp_client_config_is_rejected_with_a_pointer_to_corpus_server():
    with pytest.raises(InputError, match="give that as corpus"):
        load_catalog({"mcpServers": {"fs": {"type": "stdio", "command": "npx", "args": ["x"]}}})


def test_gold_may_name_its_server_and_must_if_the_tool_name_is_ambiguous():
    reader = GoldReader(load_catalog({"a": [*MCP, {"name": "own"}], "b": MCP}), None)
    assert reader.read("a/own").document == "own"
    with pytest.raises(InputError, match="several tools: a/forecast, b/forecast"):
        reader.read("forecast")

import json
import tomllib
from pathlib import Path

import pytest
from ab_guide import follow_the_guide
from bug_history import UNITTEST

from mocks.scripted_fix import assert_ledger_agrees_with_logs, install_stand_in, script, write_task
from runner.execution.outside.agent import OutsideAgent, _read_version
from runner.execution.outside.mcp_server import as_toml
from runner.execution.outside.tool_results import rewrite_around, rewrite_json_fields, rewrite_results
from runner.execution.proxy.request import ProxiedRequest
from runner.models.wire import parse_reply
from runner.store.agent_files import item_folder, save_agent_file
from support import write

TASK = ("task=swe", "task.path=bugs.yaml", "corpus=local", "corpus.path=repo")


@pytest.fixture
def paid(provider, monkeypatch):
    script(provider)
    write_task()
    install_stand_in(monkeypatch)
    return ("arm=claude_code", *TASK, *provider.settings("anthropic", "claude-sonnet-4-5"), "cap.usd=1")


def test_a_ready_arm_takes_instructions_and_a_compressor_and_keeps_its_log(cli, provider, paid):
    settings = (*paid, "tools.instructions=notes.md", "tools.testing=[sed]", "compress=blank")
    assert "runs a model's commands without asking" in cli.sweep(*settings, code=2).err
    done = cli.sweep(*settings, "run_code=true")
    assert "going by 24 public runs of Claude Code" in done.err
    assert "over cap.usd" in done.err
    assert cli.sql("SELECT success, adopted, evidence FROM results") == [
        {"success": 1, "adopted": 1, "evidence": 0}
    ]
    last_request = json.dumps(provider.bodies[-1])
    assert "Prefer {short} commands." in last_request
    assert "line 150" not in last_request
    assert last_request.count("<system-reminder>Go on.") == 2
    assert_ledger_agrees_with_logs(cli, provider)

    def plan():
        return cli.sweep(*settings, "--dry-run")

    assert "reused" in plan().out
    for name, text in (("bin/version", "1.1"), ("notes.md", "Other words.")):
        key = plan().out.split()[-3:]
        write(".", {name: text})
        # The version is read once in a process.
        _read_version.cache_clear()
        done = plan()
        assert done.out.split()[-3:] != key
        assert f"about {provider.total('input', 'read', 'output'):,} tokens" in done.err
        assert "your last run of 1 item" in done.err

    assert cli("prune", "--keep", "0", "--older-than", "0", "--yes").code == 0
    assert not list(Path("outputs/agents").iterdir())


def test_what_an_agent_cannot_be_given_is_not_applicable(cli, provider, paid):
    done = cli.sweep(*paid, "retriever=none,graph,ripgrep,dense_hosted", "--dry-run")
    assert [line.split()[-1] for line in done.out.splitlines()[2:]] == ["run", "run", *["not_applicable"] * 2]
    assert "1 item is too few for a win" in done.err
    wrong_model = cli.sweep("arm=claude_code", *TASK, *provider.settings("openai"), code=2)
    assert "needs model=anthropic" in wrong_model.err


@pytest.mark.parametrize(
    ("key", "result"),
    [
        ("messages", {"role": "tool", "tool_call_id": "c", "content": "old"}),
        (
            "messages",
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "old"}]},
        ),
        ("input", {"type": "function_call_output", "call_id": "c", "output": "old"}),
        (
            "input",
            {"type": "custom_tool_call_output", "call_id": "c", "output": [{"text": "old"}, {"image": 1}]},
        ),
    ],
)
def test_only_tool_results_are_rewritten(key, result):
    question = {"role": "user", "content": [{"type": "text", "text": "old"}]}
    body = json.loads(json.dumps({key: [question, result]}))
    assert not rewrite_results(body, lambda call_id, text: text)
    assert rewrite_results(body, lambda call_id, text: f"new {call_id}")
    assert body[key] == [question, json.loads(json.dumps(result).replace("old", "new c"))]


def test_an_agents_own_wrapping_is_not_a_saving():
    wrapped = '{\n  "returncode": 0,\n  "output": "\\u003cb\\u003e \\"output\\": \\"x\\"\\nsecond"\n}'
    assert rewrite_json_fields(wrapped, ["output"], lambda text: text) == wrapped
    first_line = rewrite_json_fields(wrapped, ["output"], lambda text: text.partition("\n")[0])
    assert first_line == wrapped.replace("\\nsecond", "")
    assert rewrite_json_fields("plain", ["output"], str.upper) == "PLAIN"
    assert rewrite_around("a<r>b\n</r>c", "<r>.*?</r>", str.upper) == "A<r>b\n</r>C"


def test_a_servers_words_stay_text_in_toml():
    argv = ["C:\\a b", 'say "hi"\n[x]', "😀"]
    table = tomllib.loads(as_toml("mine", argv, {"A B": "'"}))["mcp_servers"]["mine"]
    assert ([table["command"], *table["args"]], table["env"]) == (argv, {"A B": "'"})


def test_the_tap_sees_tools_in_namespaces_and_among_the_input():
    def namespace(name, tool):
        return {"type": "namespace", "name": name, "tools": [{"name": tool, "description": "Does it."}]}

    offered = {"type": "additional_tools", "role": "developer", "tools": [namespace("functions", "exec")]}
    found = {"type": "tool_search_output", "call_id": "c", "tools": [namespace("mcp__graph", "search")]}
    body = {"input": [offered, {"role": "user", "content": "Hi"}, found]}
    request = ProxiedRequest("/v1/responses", json.dumps(body).encode(), None, None)
    request.insert_nonce("[1] ")
    assert [(tool.name, tool.description) for tool in request.tools] == [
        ("exec", "[1] Does it."),
        ("mcp__graph__search", "Does it."),
    ]
    call = {"type": "function_call", "namespace": "mcp__graph", "name": "search", "arguments": "{}"}
    assert parse_reply({"output": [call]}).calls[0].name == "mcp__graph__search"


def test_every_item_gets_a_folder_of_its_own_inside_the_cells():
    ids = ["a", "A", "../a", "..", "a/b", "a_b", "é" * 300]
    for item_id in ids:
        save_agent_file(item_folder(Path("agents/cell"), item_id), "patch.diff", item_id)
    assert sorted(path.read_text() for path in Path("agents/cell").glob("*/patch.diff")) == sorted(ids)


def test_the_guide_from_a_clone_to_a_verdict(cli, provider, mirror, monkeypatch):
    install_stand_in(monkeypatch)
    # The shop has a quicker test command than the page's, which the real agent's test keeps.
    follow_the_guide(cli, provider, monkeypatch, UNITTEST)


def test_a_fix_counts_although_the_agent_then_crashes(cli, provider, paid):
    agent = Path("bin/claude")
    agent.write_text(agent.read_text() + "sys.exit(1)\n")
    cli.sweep(*paid, "run_code=true")
    assert cli.sql("SELECT status, success FROM results") == [{"status": "degraded", "success": 1}]

    write(".", {"bugs.yaml": Path("bugs.yaml").read_text().replace("should be", "must be")})
    assert "public runs" in cli.sweep(*paid, "--dry-run").err


def test_the_program_under_test_is_in_the_key(monkeypatch):
    install_stand_in(monkeypatch)
    script_path = Path("helper.sh").absolute()

    def digest(**files):
        write(".", files)
        return OutsideAgent(["claude"], testing=["version *"], instructions="notes.md").digest

    Path("bin/version").chmod(0o755)
    first = digest(**{"notes.md": f"Run `{script_path}`, then read lib.py.", "helper.sh": "1", "lib.py": ""})
    assert digest(**{"lib.py": "changed"}) == first
    assert len({first, digest(**{"helper.sh": "2"}), digest(**{"bin/version": "2"})}) == 3

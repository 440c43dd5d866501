"""Runs the real agent programs against a scripted provider. `make test-agents` installs and runs them."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from ab_guide import follow_the_guide

from mocks.scripted_fix import assert_ledger_agrees_with_logs, script, write_task
from runner.io.folders import cache_folder
from support import need, write

pytestmark = pytest.mark.skipif(
    "CTXBENCH_REAL_AGENTS" not in os.environ, reason="make test-agents runs these"
)

CACHE = str(cache_folder())
CLAUDE = ("claude_code", "anthropic", "claude-sonnet-4-5")
# The first calls its tools from a script, and the second as functions.
CODEX = ("codex", "openai", "gpt-5.6-sol")
OLDER_CODEX = ("codex", "openai", "gpt-5")
MINI = ("mini_swe_agent", "anthropic", "claude-sonnet-4-5")
MINI_OPENAI = ("mini_swe_agent", "openai", "gpt-4o")


@pytest.fixture
def run(cli, provider, tmp_path, monkeypatch):
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run these in a network namespace that has only loopback"
    monkeypatch.setenv("HOME", str(tmp_path))
    script(provider)
    write_task()

    def run_agent(agent, *settings, task=("task=swe", "task.path=bugs.yaml"), code=0):
        arm, api, model = agent
        corpus = ("corpus=local", "corpus.path=repo")
        paid = (*provider.settings(api, model), "cap.usd=20", "run_code=true")
        return cli.sweep(f"arm={arm}", *task, *corpus, *paid, *settings, code=code)

    return run_agent


@pytest.mark.parametrize("agent", [CLAUDE, CODEX, OLDER_CODEX], ids=" ".join)
def test_an_agent_fixes_a_bug_with_and_without_a_served_arm(cli, provider, run, agent):
    run(agent, "retriever=none,graph")
    rows = cli.sql("SELECT retriever, success, adopted, evidence FROM results ORDER BY retriever")
    assert [list(row.values()) for row in rows] == [["graph", 1, 1, 1], ["none", 1, None, 1]]
    assert "lib.py:1-2" in json.dumps(provider.bodies[-1])
    assert_ledger_agrees_with_logs(cli, provider)


@pytest.mark.parametrize("agent", [CLAUDE, CODEX, OLDER_CODEX, MINI, MINI_OPENAI], ids=" ".join)
def test_an_agent_takes_instructions_and_a_compressor(cli, provider, run, agent):
    run(agent, "tools.instructions=notes.md", "tools.testing=[sed]", "compress=blank")
    assert cli.sql("SELECT success, adopted, evidence FROM results") == [
        {"success": 1, "adopted": 1, "evidence": 0}
    ]
    assert all("Prefer {short} commands." in json.dumps(body) for body in provider.bodies)
    assert "line 150" not in json.dumps(provider.bodies)
    assert_ledger_agrees_with_logs(cli, provider)


def test_mini_swe_agent_fixes_a_bug_and_takes_no_server(cli, provider, run):
    run(MINI, "retriever=none,graph")
    assert cli.column("SELECT status FROM cells ORDER BY retriever") == ["not_applicable", "ok"]
    assert cli.sql("SELECT success, evidence FROM results") == [{"success": 1, "evidence": 1}]
    assert_ledger_agrees_with_logs(cli, provider)


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=" ".join)
def test_a_server_that_does_not_start_fails_the_cell(cli, run, agent):
    write(".", {"conf/retriever/dead.yaml": 'server: {command: ["{python}", -c, "exit(3)"]}'})
    assert "was offered no tool of the MCP server dead" in run(agent, "retriever=dead", code=1).err


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=" ".join)
def test_an_agent_answers_a_question(cli, run, agent):
    run(agent, task=["task=explore"])
    assert cli.column("SELECT success FROM results") == [1]


@pytest.mark.parametrize("agent", [CLAUDE, CODEX, MINI], ids=" ".join)
def test_an_agent_stops_at_its_limit(cli, provider, run, agent):
    run(agent, "task.max_steps=1")
    assert cli.sql("SELECT status, success FROM results") == [{"status": "degraded", "success": 0}]
    assert len(provider.billed) == 1


def test_a_subagents_requests_are_in_the_ledger_and_the_kept_logs(cli, provider, run):
    fix = provider.reply

    def delegate(body):
        if "The answer should be 2" not in json.dumps(body["messages"][0]):
            return fix(body)
        task = {"description": "Fix", "prompt": "Fix it.", "subagent_type": "general-purpose"}
        is_first = "tool_use_id" not in json.dumps(body["messages"])
        return [("Agent", json.dumps(task))] if is_first else "Done."

    provider.reply = delegate
    run(CLAUDE)
    assert cli.column("SELECT success FROM results") == [1]
    assert len(provider.billed) >= 5
    assert_ledger_agrees_with_logs(cli, provider)


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=" ".join)
def test_a_later_turn_continues_the_conversation(cli, provider, run, agent):
    check = ["{python}", "-c", "import lib; assert lib.answer() == 2"]
    turns = [{"say": "First words.", "check": check}, {"say": "Second words."}]
    scenario = {"files": {"lib.py": "def answer():\n    return 1\n"}, "turns": turns}
    write(".", {"scenario.yaml": json.dumps(scenario)})
    run(agent, task=["task=scenario", "task.path=scenario.yaml"])
    assert all(words in json.dumps(provider.bodies[-1]) for words in ("First words.", "Second words."))
    assert_ledger_agrees_with_logs(cli, provider)


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=" ".join)
def test_an_outside_server_indexes_the_agents_checkout(cli, provider, run, agent):
    need(shutil.which("code-review-graph"), "code-review-graph")
    name = "mcp__code_review_graph__semantic_search_nodes_tool"
    script(provider, name)
    run(agent, "retriever=code_review_graph")
    assert cli.sql("SELECT success, adopted FROM results") == [{"success": 1, "adopted": 1}]
    assert "lib.py::answer" in json.dumps(provider.bodies[-1])
    (patch,) = Path("outputs/agents").glob("*/two/patch.diff")
    assert patch.read_text().count("diff --git") == 1


def test_the_guide_from_a_clone_to_a_verdict(cli, provider, run, monkeypatch):
    # There is no network here, so the vocabulary is the one that `make test-agents` has fetched.
    monkeypatch.setenv("CTXBENCH_CACHE_DIR", CACHE)
    Path("bugs.yaml").unlink()
    follow_the_guide(cli, provider, monkeypatch)

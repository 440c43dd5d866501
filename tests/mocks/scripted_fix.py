"""Scripts the mock provider to fix one bug through the tools that a real agent offers it."""

import json
import os
import re
import sys
from pathlib import Path

from support import ROOT, write

_FIX = "sed -i.bak 's/return 1/return 2/' lib.py && rm lib.py.bak"
_SHELLS = (("Bash", "command"), ("bash", "command"), ("exec_command", "cmd"))
_KINDS = ("input", "cache_read", "cache_write", "output")
_QUERY = {"query": "answer"}
_RESULT = re.compile(r'"tool_use_id"|"tool_call_id"|"type": "\w+_output"')


def script(provider, search_tool="mcp__graph__search"):
    provider.reply = lambda body: _reply(body, search_tool)
    provider.edit = lambda number, events: _with_thinking(_as_codex_expects(events))


def _reply(body, search_tool):
    text = json.dumps(body)
    server_tool = search_tool.rpartition("__")[0] in text and search_tool
    if "input" in body and not body.get("tools"):
        calls = [
            (server_tool, _QUERY),
            ("exec_command", {"cmd": "cat lib.py"}),
            ("exec_command", {"cmd": _FIX}),
        ]
        steps = [("exec", f"text(await tools.{name}({json.dumps(given)}))") for name, given in calls if name]
    else:
        shell, key = next(pair for pair in _SHELLS if f'"name": "{pair[0]}"' in text)
        calls = [(server_tool, _QUERY), (shell, {key: "cat lib.py"}), (shell, {key: _FIX})]
        if server_tool and shell == "Bash":
            calls.insert(0, ("ToolSearch", {"query": f"select:{server_tool}"}))
        if shell == "bash":
            calls.append((shell, {key: "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}))
        steps = [(name, json.dumps(given)) for name, given in calls if name]
    done = len(_RESULT.findall(text))
    return [steps[done]] if done < len(steps) else "ANSWER:\nlib.py:1-2"


def _with_thinking(events):
    """Claude Code asks for thinking, and must then send each reply back with it."""
    if events[0].get("type") != "message_start":
        return events
    for event in events:
        if "index" in event:
            event["index"] += 1
    block = {"type": "thinking", "thinking": "", "signature": ""}
    thinking = [
        {"type": "content_block_start", "content_block": block},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Let me see."}},
        {"type": "content_block_delta", "delta": {"type": "signature_delta", "signature": "signed"}},
        {"type": "content_block_stop"},
    ]
    return [events[0], *(event | {"index": 0} for event in thinking), *events[1:]]


def _as_codex_expects(events):
    for event in events:
        if usage := event.get("response", {}).get("usage"):
            usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
        item = event.get("item", {})
        if item.get("name") == "exec":
            item |= {"type": "custom_tool_call", "input": item.pop("arguments")}
        elif item.get("name", "").startswith("mcp__"):
            item["namespace"], _, item["name"] = item["name"].rpartition("__")
    return events


def write_task():
    padding = "".join(f"# <line {number}>\n" for number in range(300))
    task = {
        "id": "two",
        "issue": "The answer should be 2.",
        "fix": {"path": "lib.py", "old": "return 1", "new": "return 2"},
        "tests": {"check.py": "import lib\nassert lib.answer() == 2\n"},
        "command": "{python} check.py",
    }
    write("repo", {"lib.py": f"def answer():\n    return 1\n{padding}"})
    write(".", {"bugs.yaml": json.dumps([task]), "notes.md": "Prefer {short} commands."})


def install_stand_in(monkeypatch, version="1.0"):
    source = (ROOT / "tests/mocks/claude_stand_in.py").read_text()
    write("bin", {"claude": f"#!{sys.executable} -S\n{source}", "version": version})
    Path("bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)


def assert_ledger_agrees_with_logs(cli, provider):
    totals = ", ".join(f"sum(billed_{kind})::INT AS {kind}_tokens" for kind in _KINDS)
    ledgers = cli.sql(f"SELECT cell, count(*) AS requests, {totals} FROM requests GROUP BY cell")
    for ledger in ledgers:
        folder = Path("outputs/agents", ledger.pop("cell"))
        (logged,) = json.loads(cli("bill", folder, "--by", "agent", "--format", "json").out)
        assert ledger == {name: logged[name] for name in ledger}
        assert any(folder.glob("*/patch.diff"))
        assert all("+    return 2" in patch.read_text() for patch in folder.glob("*/patch.diff"))
    tokens = sum(ledger[f"{kind}_tokens"] for ledger in ledgers for kind in _KINDS)
    assert sum(ledger["requests"] for ledger in ledgers) == len(provider.billed)
    assert tokens == provider.total("input", "read", "output")

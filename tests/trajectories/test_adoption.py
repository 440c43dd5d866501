import json

import pytest

from runner.contract import ToolCall
from runner.trajectories.kinds.adoption import was_used
from runner.trajectories.kinds.classifier import CallClassifier


def bash(command):
    return ToolCall("1", "Bash", json.dumps({"command": command}))


@pytest.mark.parametrize(
    ("glob", "call"),
    [
        ("mcp__graph__*", ToolCall("1", "mcp__graph__search", "{}")),
        ("rtk", bash("rtk git status")),
        ("rtk *", bash("cd src && /opt/bin/rtk pytest 2>&1 | tail")),
        ("rg", bash("git ls-files | LC_ALL=C timeout 5 xargs rg needle")),
        ("git grep *", bash("bash -lc 'git grep -n needle'")),
        ("semble", bash("uvx semble search x")),
        ("rg", ToolCall("1", "shell", json.dumps({"command": ["bash", "-lc", "rg x"]}))),
        ("rg", ToolCall("1", "exec_command", json.dumps({"cmd": "rg x"}))),
        ("mcp__graph__*", ToolCall("1", "exec", 'text(await tools.mcp__graph__search({query: "x"}))')),
        ("rg", ToolCall("1", "exec", "// it's\nawait tools['exec_command']({'cmd': `ls\\nrg \\`x\\``})")),
    ],
)
def test_a_tool_is_used_by_its_name_or_as_a_command(glob, call):
    assert was_used(["other", glob], [bash("ls"), call])


@pytest.mark.parametrize(
    "call",
    [
        bash("echo rtk"),
        bash("which rtk || command -v rtk"),
        bash("cat docs/rtk"),
        bash("cat > notes.txt <<EOF\nrtk git status\nEOF"),
        bash("rtkx status"),
        ToolCall("1", "Write", json.dumps({"command": "rtk"})),
        ToolCall("1", "Bash", "{not json"),
        ToolCall("1", "exec", 'tools.exec_command({cmd: "echo tools.rtk(1)"}) // tools.rtk()'),
    ],
)
def test_naming_a_tool_is_not_using_it(call):
    assert not was_used(["rtk", "rtk *"], [call])


def test_a_script_has_the_kind_of_the_calls_in_it():
    script = 'await tools.apply_patch(patch); text(await tools.exec_command({cmd: "pytest -q"}))'
    classified = CallClassifier().classify(ToolCall("1", "exec", script))
    assert (classified.kind, classified.command) == ("test", "pytest -q")

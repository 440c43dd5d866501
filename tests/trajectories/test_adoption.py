import json

import pytest

from runner.contract import ToolCall
from runner.trajectories.kinds.adoption import was_used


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
    ],
)
def test_naming_a_tool_is_not_using_it(call):
    assert not was_used(["rtk", "rtk *"], [call])

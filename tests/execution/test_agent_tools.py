import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.contract import ToolCall
from runner.execution.agent.browsing import grep
from runner.execution.agent.tools import built_in_tool, call_tool, unique_tool_name
from runner.execution.agent.toolset import Toolset
from runner.execution.agent.workspace import Workspace
from support import snapshot_of, texts

FILES = {
    "src/a.py": "one\ntwo\none two\n",
    "src/deep/b.js": "two\n",
    "tests/test_a.py": "one\n",
    "empty.py": "",
}


def call(name, workspace=None, /, raw=None, **arguments):
    workspace = workspace or Workspace(snapshot_of(FILES))
    tools = [
        *Toolset(["list", "grep", "read"]).browsing_tools(workspace),
        built_in_tool("edit", workspace.edit),
    ]
    tool_call = ToolCall("1", name, raw or json.dumps(arguments))
    return call_tool(tool_call, {tool.schema.name: tool for tool in tools})


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("list", {}, "empty.py\nsrc/\ntests/\n"),
        ("list", {"path": "./src/"}, "a.py\ndeep/\n"),
        ("list", {"path": ".."}, "error: no such folder: .."),
        ("read", {"path": "/repo/src/a.py", "first": 2.0, "last": None}, "src/a.py:2-3\ntwo\none two\n"),
        ("read", {"path": "a.py"}, "error: no such file: a.py; did you mean src/a.py?"),
        ("read", {"path": "empty.py"}, "error: no such lines: empty.py has 0"),
        ("grep", {"pattern": "^one", "limit": 2}, "src/a.py:1:one\nsrc/a.py:3:one two\n[more matches]\n"),
        ("grep", {"pattern": "two", "path": "*.js"}, "src/deep/b.js:1:two\n"),
        ("grep", {"pattern": "o", "path": "src/a.py", "after": 1}, "src/a.py:1-3\none\ntwo\none two\n"),
        ("grep", {"pattern": "one", "files": True, "limit": 1}, "src/a.py: 2\n[1 more files]\n"),
        ("grep", {"pattern": r"one\s+two$", "path": "src"}, "src/a.py:3:one two\n"),
        ("grep", {"pattern": "three"}, "no matches"),
    ],
)
def test_tool_output(name, arguments, text):
    observation = call(name, **arguments)
    assert (observation.text, observation.is_malformed) == (text, False)


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("reed", "{}"),
        ("read", '{"path": '),
        ("read", "[]"),
        ("read", "{}"),
        ("read", '{"path": 1}'),
        ("list", '{"x": 1}'),
        ("read", '{"path": "\\ud800"}'),
    ],
)
def test_a_malformed_call_returns_an_error(name, raw):
    observation = call(name, raw=raw)
    assert observation.is_malformed
    assert observation.text.startswith("error: ")


@given(
    st.text("ab\n ", max_size=20), st.sampled_from(["a", "^a", "b$", r"a\s*b", "^$", "[^a]", "a|b b", "x*"])
)
def test_grep_matches_the_same_lines_as_a_plain_loop(text, pattern):
    workspace = Workspace(snapshot_of({"f.py": text}))
    lines = [n for n, line in enumerate(workspace.corpus["f.py"].lines, 1) if re.search(pattern, line)]
    assert [hit.start for hit in grep(workspace, pattern).hits] == lines


@given(
    st.sampled_from(["list", "grep", "read", "edit"]),
    st.text("./\\*([{a9\0~", max_size=8),
    st.text("(?P<a*\\[{9}", max_size=8),
)
def test_no_argument_raises_or_escapes_the_workspace(name, path, text):
    workspace = Workspace(snapshot_of(FILES), lambda path: False)
    extra_arguments = {"grep": {"pattern": text}, "edit": {"old": "", "new": text}}.get(name, {})
    assert call(name, workspace, path=path, **extra_arguments).text
    assert not any(name.startswith("/") or ".." in name.split("/") for name in texts(workspace.snapshot))


def test_invalid_edits_change_nothing_and_valid_ones_apply():
    workspace = Workspace(snapshot_of(FILES), lambda path: path.startswith("tests/"))
    rejected_edits = [
        ("src/a.py", "two", "2 times"),
        ("src/a.py", "", "exists"),
        ("src", "", "clashes"),
        ("SRC/a.py/b", "", "clashes"),
        ("src/../tests/test_a.py", "one", "cannot be edited"),
        ("../up.py", "", "no path inside"),
    ]
    for path, old, cause in rejected_edits:
        assert cause in call("edit", workspace, path=path, old=old, new="x").text
    assert texts(workspace.snapshot) == FILES
    call("edit", workspace, path="src/a.py", old="one two", new="three")
    call("edit", workspace, path="src/new.py", old="", new="four\n")
    assert call("grep", workspace, pattern="three|four").text == "src/a.py:3:three\nsrc/new.py:1:four\n"


@pytest.mark.parametrize(
    ("name", "expected"), [("read", "read_3"), ("files.read", "files_read"), ("é" * 70, "_" * 64)]
)
def test_server_tools_get_unique_names_that_providers_accept(name, expected):
    assert unique_tool_name(name, ["read", "read_2"]) == expected

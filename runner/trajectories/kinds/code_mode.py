"""Finds the tool calls inside a script. Codex's newer models have one tool, `exec`, which runs JavaScript."""

import json
import re

from runner.contract import ToolCall

_SCRIPT_TOOL = "exec"
_MAX_SCRIPT_LENGTH = 100_000
_STRING = r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\'|`(?:[^`\\]|\\.)*`'
# Strings and comments are matched too, so that a call which they only mention is skipped.
_TOKEN = re.compile(
    rf"""\btools\s*(?:\.\s*(?P<name>\w+)|\[\s*["'](?P<quoted_name>[\w-]+)["']\s*\])\s*\("""
    rf"""|["']?\b(?P<key>cmd|command|path|query)["']?\s*:\s*(?P<value>{_STRING})"""
    rf"""|{_STRING}|//[^\n]*""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t"}


def nested_calls(call: ToolCall) -> list[ToolCall]:
    """Returns the calls with those of their arguments that are written out. Nothing is run."""
    if call.name != _SCRIPT_TOOL:
        return []
    calls: list[tuple[str, dict[str, str]]] = []
    for token in _TOKEN.finditer(call.arguments[:_MAX_SCRIPT_LENGTH]):
        if name := token["name"] or token["quoted_name"]:
            calls.append((name, {}))
        elif token["key"] and calls:
            text = _ESCAPE.sub(
                lambda match: _ESCAPED_CHARACTERS.get(match[1], match[1]), token["value"][1:-1]
            )
            calls[-1][1].setdefault(token["key"], text)
    return [ToolCall(call.id, name, json.dumps(arguments)) for name, arguments in calls]

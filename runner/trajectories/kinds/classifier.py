"""Says what kind of work a tool call does, and what it does it to."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from runner.contract import ToolCall
from runner.io.masking import Masker
from runner.trajectories.kinds.code_mode import nested_calls
from runner.trajectories.kinds.rule_file import KINDS, ToolRule
from runner.trajectories.kinds.rules import KindRules
from runner.trajectories.kinds.shell import LOOKUP_KINDS, ShellClassifier, precedence, script_of_argv
from runner.trajectories.kinds.targets import clean_target, patched_file

__all__ = [
    "KINDS",
    "LOOKUP_KINDS",
    "CallClassifier",
    "ClassifiedCall",
    "built_in_classifier",
    "first_text",
    "mcp_server",
    "parse_arguments",
]

_MCP_TOOL = re.compile(r"(?:mcp__|(?!mcp_))([^\W_][\w.-]*?)__.+", re.IGNORECASE)


@dataclass(frozen=True)
class ClassifiedCall:
    kind: str
    # A file's path, a command or a pattern, as one short line with secrets masked. It may be empty.
    target: str
    # The whole shell command, if the call runs one.
    command: str = field(default="", compare=False, repr=False)


def mcp_server(tool_name: str) -> str | None:
    """Returns the server in `mcp__server__tool` or `server__tool`.

    Names joined by single underscores give None, since they do not show where the server's name ends.
    """
    match = _MCP_TOOL.fullmatch(tool_name)
    return match[1] if match else None


class CallClassifier:
    def __init__(self, rule_files: Sequence[Path] = ()) -> None:
        """Earlier files take precedence over later ones, and all of them over the built-in rules."""
        self._rules = KindRules(rule_files)
        self._shell = ShellClassifier(self._rules)
        self._masker = Masker(None)

    def classify(self, call: ToolCall) -> ClassifiedCall:
        """Classifies any call, however malformed its arguments are."""
        if nested := [self._classify(inner) for inner in nested_calls(call)]:
            return min(nested, key=lambda inner: precedence(inner.kind))
        return self._classify(call)

    def _classify(self, call: ToolCall) -> ClassifiedCall:
        rule = self._rules.for_tool(call.name) or ToolRule("mcp" if mcp_server(call.name) else "other")
        arguments = parse_arguments(call.arguments)
        command = _shell_script(arguments, rule.command_arguments or ())
        if rule.command_arguments:
            kind, target = self._shell.classify(command)
        else:
            kind = rule.kind_by_value.get(first_text(arguments, [rule.argument]), rule.kind)
            target = first_text(arguments, self._rules.target_arguments(kind))
            if kind == "edit" and not target:
                target = patched_file(first_text(arguments, ["input", "patch", "patchText"]))
        target = clean_target(target, self._masker, is_path=kind in ("read", "edit"))
        return ClassifiedCall(kind, target, command)

    def shell_commands(self, call: ToolCall) -> Iterator[list[str]]:
        """Yields the words of each command that a call runs in a shell."""
        rule = self._rules.for_tool(call.name)
        if rule and rule.command_arguments:
            script = _shell_script(parse_arguments(call.arguments), rule.command_arguments)
            yield from self._shell.commands(script)


@cache
def built_in_classifier() -> CallClassifier:
    return CallClassifier()


def parse_arguments(text: str) -> Mapping[str, object]:
    """Free text, such as the patch that Codex gives to apply_patch, becomes the argument `input`."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        value = text
    return value if isinstance(value, dict) else {"input": value}


def first_text(arguments: Mapping[str, object], names: Sequence[str]) -> str:
    for name in names:
        value = arguments.get(name)
        if isinstance(value, list) and value:
            value = value[0]
        if isinstance(value, str) and value:
            return value
    return ""


def _shell_script(arguments: Mapping[str, object], names: Sequence[str]) -> str:
    for name in names:
        value = arguments.get(name)
        if isinstance(value, str):
            return value
        if isinstance(value, list):
            return script_of_argv([word for word in value if isinstance(word, str)])
    return ""

"""Describes the arm's retriever as an MCP server, which an outside agent starts in its own checkout."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.errors import NotApplicable
from runner.execution.point import Point
from runner.io.folders import cache_folder, mirror_folder
from runner.targets import BRIDGES, is_metered

# What `ctxbench serve --settings` takes from the cell.
_SERVED_SETTINGS = ("retriever", "render", "tokenizer", "k", "budget")
_SETTINGS_FILE = ".ctxbench-serve.json"
# How long the agent waits for the server to start, and for a call. The first call may build an index.
WAIT_SECONDS = 600


@dataclass(frozen=True)
class McpServer:
    """Its texts may hold the placeholders of a tool's declaration, such as `{root}`."""

    name: str
    command: Sequence[str]
    env: Mapping[str, Any] = field(default_factory=dict)
    pass_env: Sequence[str] = ()
    # Files for the home folder, and commands that index the checkout before the agent starts.
    home: Mapping[str, str] = field(default_factory=dict)
    index: Sequence[Mapping[str, Any]] = ()

    @property
    def tool_prefix(self) -> str:
        """Agents put this in front of the names of the server's tools."""
        return f"mcp__{self.name}"


def mcp_server_of(point: Point) -> McpServer:
    """Raises `NotApplicable` if an agent cannot start the retriever by itself."""
    option = point.choices["retriever"]
    name = re.sub(r"[^A-Za-z0-9]+", "_", option)
    retriever = point.config["retriever"]
    if str(retriever.get("_target_")).startswith(f"{BRIDGES}."):
        return _declared_server(name, retriever, f"retriever={option}")
    if point.is_oracle or point.is_recorded or is_metered(retriever) or is_metered(point.config["render"]):
        raise NotApplicable(f"retriever={option} cannot be served to an outside agent; try retriever=graph")
    return _built_in_server(name, point)


def _declared_server(name: str, declaration: Mapping[str, Any], setting: str) -> McpServer:
    server = declaration.get("server", {})
    if "command" not in server or "url" in server:
        raise NotApplicable(
            f"{setting} is no MCP server on standard input and output; to test a program, describe it in"
            " tools.instructions and name it in tools.testing"
        )
    index = declaration.get("index", ())
    if declaration.get("setup") or any("until" in step for step in index):
        raise NotApplicable(f"{setting} needs steps (setup or until) that an outside agent would not take")
    return McpServer(
        name,
        server["command"],
        declaration.get("env", {}),
        declaration.get("pass_env", ()),
        declaration.get("home", {}),
        index,
    )


def _built_in_server(name: str, point: Point) -> McpServer:
    settings = {"folder": os.getcwd(), "config": {key: point.config[key] for key in _SERVED_SETTINGS}}
    command = ["{python}", "-P", "-m", "runner", "serve", "--settings", f"{{home}}/{_SETTINGS_FILE}"]
    # The server's home folder is empty, so it is told where the downloads are.
    env = {
        "CTXBENCH_CACHE_DIR": cache_folder(),
        "CTXBENCH_MIRROR": mirror_folder() or "",
        "HF_HOME": os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"),
    }
    return McpServer(
        name,
        [*command, "timeout.query=null", "corpus=local", "corpus.path={root}"],
        env,
        pass_env=["PYTHONPATH"],
        home={_SETTINGS_FILE: json.dumps(settings)},
    )


def as_json(name: str | None, argv: Sequence[str], env: Mapping[str, str]) -> str:
    """The `mcpServers` format of Claude Code and several other agents."""
    servers = {name: {"command": argv[0], "args": argv[1:], "env": env}} if name else {}
    return json.dumps({"mcpServers": servers})


def as_toml(name: str | None, argv: Sequence[str], env: Mapping[str, str]) -> str:
    """The server's table for Codex's config.toml."""
    if not name:
        return ""

    def quoted(value: object) -> str:
        # JSON's strings and lists are valid TOML, except for the escapes of characters such as emoji.
        return json.dumps(value, ensure_ascii=False)

    lines = [
        f"[mcp_servers.{name}]",
        f"command = {quoted(argv[0])}",
        f"args = {quoted(argv[1:])}",
        "required = true",
        'default_tools_approval_mode = "approve"',
        f"startup_timeout_sec = {WAIT_SECONDS}",
        f"tool_timeout_sec = {WAIT_SECONDS}",
        f"[mcp_servers.{name}.env]",
        *(f"{quoted(variable)} = {quoted(value)}" for variable, value in env.items()),
    ]
    return "\n".join(lines)

"""Prepares a checkout for an outside agent: its home folder, its variables, and the MCP server's index."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.errors import CellFailed, one_line
from runner.execution.agent.checkout import Checkout
from runner.execution.outside.agent import OutsideAgent
from runner.execution.outside.mcp_server import WAIT_SECONDS, McpServer, as_json, as_toml

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    environment: dict[str, str]
    stdin: str


class AgentSetup:
    def __init__(
        self, agent: OutsideAgent, server: McpServer | None, checkout: Checkout, python_path: Sequence[str]
    ) -> None:
        self._agent = agent
        self._server = server
        self._checkout = checkout
        self._python_path = os.pathsep.join(str(checkout.root / folder) for folder in python_path)
        self._folders = {"root": checkout.root, "home": checkout.home, "here": os.getcwd()}
        self._server_values = {**self._folders, "tmp": checkout.home.parent / "tmp", "python": sys.executable}

    def index(self, check_stop: Callable[[], None]) -> None:
        """Runs the server's indexing commands. A failure is the set-up's, and so fails the cell."""
        server = self._server
        if server is None:
            return
        self._write_home(server.home, self._server_values)
        for step in server.index:
            argv = [_fill(word, self._server_values) for word in step["run"]]
            timeout = step.get("timeout") or 10 * WAIT_SECONDS
            stdin = _fill(step.get("stdin", ""), self._server_values)
            process = self._checkout.run(argv, timeout, check_stop, self._server_environment(), stdin)
            if process.code not in step.get("exit_codes", [0]):
                program = os.path.basename(argv[0])
                raise CellFailed(f"{program} could not index the checkout: {one_line(process.output)[-400:]}")

    def launch(self, is_first_turn: bool, turn_values: Mapping[str, str]) -> Launch:
        """`turn_values` holds `prompt`, `url`, `key`, `model` and `provider`."""
        agent = self._agent
        values = {**self._folders, **turn_values, **self._mcp_values()}
        values |= {"instructions": agent.instructions_text, "pythonpath": self._python_path}
        self._write_home(agent.home, values)

        provider = turn_values["provider"].upper()
        environment = _passed_variables(agent.pass_env)
        environment |= {f"{provider}_BASE_URL": turn_values["url"], f"{provider}_API_KEY": turn_values["key"]}
        environment |= {str(name): _fill(value, values) for name, value in agent.env.items()}

        command = agent.command if is_first_turn or not agent.resume else agent.resume
        command = [*command, *(agent.arguments or ())]
        argv = [_fill(word, values) for word in command]
        argv[0] = os.path.abspath(shutil.which(argv[0]) or argv[0])
        is_prompt_in_argv = any("{prompt}" in str(word) for word in command)
        return Launch(argv, environment, "" if is_prompt_in_argv else turn_values["prompt"])

    def _mcp_values(self) -> dict[str, str]:
        server = self._server
        name = server.name if server else None
        argv = [_fill(word, self._server_values) for word in server.command] if server else []
        environment = self._server_environment()
        return {
            "mcp_json": as_json(name, argv, environment),
            "mcp_toml": as_toml(name, argv, environment),
            "mcp_name": name or "none",
        }

    def _server_environment(self) -> dict[str, str]:
        if self._server is None:
            return {}
        declared = {
            str(name): str(value).lower() if isinstance(value, bool) else _fill(value, self._server_values)
            for name, value in self._server.env.items()
        }
        # The agent's PYTHONPATH is for the project, whose packages must not replace the server's own.
        return {"PYTHONPATH": ""} | _passed_variables(self._server.pass_env) | declared

    def _write_home(self, templates: Mapping[str, str], values: Mapping[str, Any]) -> None:
        for name, template in templates.items():
            text = _fill(template, values)
            # An empty file of instructions would still add its heading to the baseline's prompt.
            if text.strip():
                path = self._checkout.home / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")


def _fill(template: object, values: Mapping[str, Any]) -> str:
    """Other braces stay as they are, and so does the text that is filled in."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), str(template))


def _passed_variables(names: Any) -> dict[str, str]:
    return {name: os.environ[name] for name in names or () if name in os.environ}

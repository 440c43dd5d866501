"""The settings of an outside agent: how to start it, and what it is given to test."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from runner.contract import ToolCall, Unavailable
from runner.errors import InputError, one_line, seconds
from runner.execution.agent.workspace import is_plain_path
from runner.execution.outside.mcp_server import McpServer
from runner.io.digests import file_digest, value_digest
from runner.io.folders import existing_path
from runner.io.masking import is_secret_variable
from runner.io.named_files import named_files, with_local_imports
from runner.io.text import read_text
from runner.trajectories.kinds.adoption import was_used

_LISTS = ("command", "resume", "pass_env", "testing", "logs", "version_command", "json_fields")
_VERSION = re.compile(r"\d+(?:\.\d+)+(?:[-+]?\w+(?:\.\w+)*)?")
_VERSION_SECONDS = 120


@dataclass(frozen=True)
class OutsideAgent:
    command: Sequence[str]
    # The command for every turn after the first, if those need different flags.
    resume: Sequence[str] | None = None
    env: Mapping[str, Any] = field(default_factory=dict)
    pass_env: Sequence[str] = ()
    timeout: float = 900
    # Whether the agent is given the retriever's context along with the question.
    inject: bool = False
    # Globs that match the tools or shell commands under test. The agent must call one for the arm to win.
    testing: Sequence[str] = ()
    # The path of a text file with extra instructions.
    instructions: str | None = None
    # Files to put in its home folder, by their paths there.
    home: Mapping[str, str] = field(default_factory=dict)
    # Globs for the logs that it writes in its home folder.
    logs: Sequence[str] = ()
    # More words for the end of each command.
    arguments: Sequence[str] = ()
    version_command: Sequence[str] | None = None
    install: str | None = None
    # The one provider whose API it speaks, if it speaks only one.
    provider: str | None = None
    # True if it runs a model's commands without asking, whatever the task.
    runs_code: bool = False
    # If it sends a tool's output as JSON, the fields that hold the text.
    json_fields: Sequence[str] = ()
    # A regular expression for the agent's own words in a tool's result, which no compressor is given.
    own_text: str | None = None
    # False if it only edits files, in one turn, and so cannot answer questions.
    answers: bool = True

    def __post_init__(self) -> None:
        for name in (*_LISTS, "arguments"):
            if not isinstance(getattr(self, name), list | tuple | None) or not self.command:
                raise InputError(f"agent.{name} must be a list of words")
        for name in ("env", "home"):
            if not isinstance(getattr(self, name), Mapping):
                raise InputError(f"agent.{name} must map names to their text")
        # YAML reads an unquoted {prompt} as a mapping.
        if any(isinstance(template, dict) for template in self._templates()):
            raise InputError('agent: quote a word that starts with a brace, as in "{prompt}"')
        for path in (*self.home, *(self.logs or ())):
            if not is_plain_path(str(path)):
                raise InputError(f"agent: {path!r} is not a path inside the agent's home folder")
        seconds("agent.timeout", self.timeout)
        try:
            re.compile(self.own_text or "")
        except (re.error, TypeError) as error:
            raise InputError(f"agent.own_text is not a valid regular expression: {error}") from error

    def _templates(self) -> list[Any]:
        commands = [*self.command, *(self.resume or ()), *(self.arguments or ())]
        return [*commands, *self.env.values(), *self.home.values()]

    def has_placeholder(self, *names: str) -> bool:
        return any(f"{{{name}}}" in str(template) for template in self._templates() for name in names)

    @property
    def speaks_mcp(self) -> bool:
        return self.has_placeholder("mcp_json", "mcp_toml")

    def adopted(self, calls: Sequence[ToolCall], server: McpServer | None) -> bool | None:
        """Whether the agent called a tool under test, or None if there is no such tool."""
        globs = self.testing or ([f"{server.tool_prefix}__*"] if server else [])
        return was_used(globs, calls) if globs else None

    @cached_property
    def instructions_text(self) -> str:
        if self.instructions is None:
            return ""
        path = existing_path("tools.instructions", str(self.instructions).replace("{here}", os.getcwd()))
        return read_text(path).strip()

    @cached_property
    def version(self) -> str | None:
        if not self.version_command:
            return None
        program, *arguments = map(str, self.version_command)
        # Its own settings switch off its telemetry and its updates.
        variables = [(str(name), str(value)) for name, value in self.env.items() if "{" not in str(value)]
        return _read_version((self._find(program), *arguments), tuple(variables))

    @property
    def digest(self) -> str:
        """Covers what the files that its settings name do not: programs, instructions and variables."""
        passed = {name: os.environ.get(name, "") for name in self.pass_env or ()}
        variables = {name: value for name, value in passed.items() if not is_secret_variable(name, value)}
        program = Path(self._find(str(self.command[0])))
        # A relative path in the instructions is one in the agent's checkout.
        named = [file for file in named_files(self.instructions_text) if file.is_absolute()]
        found = [shutil.which(str(glob).partition(" ")[0].rstrip("*")) for glob in self.testing or ()]
        tested = [Path(path) for path in found if path]
        files = [file_digest(file) for file in with_local_imports([program, *named, *tested])]
        # An upgrade may write a launcher script again with the same text, so only its time shows it.
        installed = [file.stat().st_mtime_ns for file in tested]
        return value_digest([self.version, files, installed, variables, self.instructions_text])

    def _find(self, program: str) -> str:
        if path := shutil.which(program.replace("{here}", os.getcwd())):
            return os.path.abspath(path)
        advice = f"; install it with: {self.install}" if self.install else ""
        raise Unavailable(f"the agent's program {os.path.basename(program)!r} is not installed{advice}")


@cache
def _read_version(argv: tuple[str, ...], variables: tuple[tuple[str, str], ...]) -> str:
    name = os.path.basename(argv[0])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = {"PATH": os.pathsep.join(map(os.path.abspath, os.get_exec_path())), "HOME": home}
        try:
            process = subprocess.run(
                argv,
                cwd=home,
                env=environment | dict(variables),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_VERSION_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Unavailable(f"{name} did not give its version ({type(error).__name__})") from error
    match = _VERSION.search(process.stdout or process.stderr)
    if process.returncode or not match:
        raise Unavailable(f"{name} did not give its version: {one_line(process.stderr)[-300:]}")
    return match[0]

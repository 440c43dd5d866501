"""Identifies a tool: finds its programs on the PATH, reads its version and hashes the files that it runs."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from runner.contract import Corpus, Identity, Unavailable

from .declaration import all_steps
from .processes import describe_stderr, run_process
from .templates import fill, template_variables
from .workspace import ToolWorkspace, as_text

_VERSION_SECONDS = 120
_SCRIPT = re.compile(r"\.(py|[cm]?js|ts|sh|rb|pl|jar)$")
_VERSION = re.compile(r"\d+(?:\.\d+)+[\w.+-]*")


def _commands(declaration: Mapping[str, Any]) -> list[list[str]]:
    """Returns every declared command, with arguments that are only known at run time left empty."""
    about = declaration.get("about", {})
    commands = [about.get("version_command"), declaration.get("server", {}).get("command")]
    commands += [[name] for name in about.get("needs", ())]
    commands += [step.get("run") for step in all_steps(declaration)]
    return [[_static_argument(word) for word in argv] for argv in commands if argv]


def _static_argument(template: Any) -> str:
    if any(name != "here" for name, _ in template_variables(template)):
        return ""
    return as_text(fill(template, {"here": os.getcwd()}))


def _install_hint(declaration: Mapping[str, Any]) -> str:
    install = declaration.get("about", {}).get("install")
    return f"; install it with: {install}" if install else ""


def require_programs(declaration: Mapping[str, Any]) -> list[str]:
    """Returns the paths of the tool's programs, or raises Unavailable. It never installs anything."""
    if "server" in declaration and find_spec("mcp") is None:
        raise Unavailable('an MCP server needs an extra: pip install ".[mcp]"')
    search_path = as_text(declaration.get("env", {}).get("PATH", "")) or None
    paths = []
    for program in dict.fromkeys(argv[0] for argv in _commands(declaration) if argv[0]):
        path = shutil.which(program, path=search_path)
        if path is None:
            raise Unavailable(f"{program} is not on the PATH{_install_hint(declaration)}")
        paths.append(path)
    return paths


def check_script_paths(declaration: Mapping[str, Any]) -> None:
    """Rejects relative paths to scripts. Other arguments pass: `build` may match a local file by chance."""
    for program, *arguments in _commands(declaration):
        scripts = [program] if "/" in program else []
        scripts += [argument for argument in arguments if _SCRIPT.search(argument)]
        for script in scripts:
            if not os.path.isabs(script) and os.path.isfile(script):
                raise ValueError(
                    f"{script} is a relative path, but the tool runs in a copy of the corpus;"
                    f" write '{{here}}/{script}'"
                )


def identify(declaration: Mapping[str, Any]) -> Identity:
    about = declaration.get("about", {})
    details = {name: about.get(name) for name in ("install", "licence", "deviation", "engine")}
    programs = require_programs(declaration)
    # A user's own script has no version number, so its content is hashed to detect edits.
    files = [
        word
        for argv in _commands(declaration)
        for word in argv[1:]
        if os.path.isabs(word) and os.path.isfile(word)
    ]
    if "version_command" not in about:
        files += programs
    passed_env = {
        name: os.environ.get(name)
        for name in declaration.get("pass_env", ())
        if not re.search("KEY|TOKEN|SECRET|PASSW", name)
    }
    digest = hashlib.sha256(repr(passed_env).encode())
    for file in dict.fromkeys(files):
        digest.update(Path(file).read_bytes())
    pinned = about.get("pinned")
    return Identity(
        _read_version(declaration),
        digest.hexdigest(),
        pinned=None if pinned is None else str(pinned),
        **details,
    )


def _read_version(declaration: Mapping[str, Any]) -> str | None:
    command = declaration.get("about", {}).get("version_command")
    if command is None:
        return None
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workspace = ToolWorkspace(Path(folder), declaration)
        workspace.create(Corpus([]))
        argv = list(map(as_text, fill(command, workspace.values)))
        result = run_process(argv, workspace.root, workspace.environment, timeout=_VERSION_SECONDS)
    if result.exit_code != 0:
        raise Unavailable(
            f"{' '.join(argv)} failed{describe_stderr(result.stderr)}{_install_hint(declaration)}"
        )
    output = (result.stdout.strip() or result.stderr).decode(errors="replace")
    match = _VERSION.search(output)
    return match[0] if match else " ".join(output.split())[:60]

"""Which tool this is: found on the PATH, with its version and the digest of the files that it is run from."""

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
from .processes import last_words, run
from .templates import fill, variables
from .workspace import ToolWorkspace, as_text

_VERSION_SECONDS = 120
_SCRIPT = re.compile(r"\.(py|[cm]?js|ts|sh|rb|pl|jar)$")
_VERSION = re.compile(r"\d+(?:\.\d+)+[\w.+-]*")


def _commands(declared: Mapping[str, Any]) -> list[list[str]]:
    """With only the words that are known before a run."""
    about = declared.get("about", {})
    found = [about.get("version_command"), declared.get("server", {}).get("command")]
    found += [
        *([name] for name in about.get("needs", ())),
        *(step.get("run") for step in all_steps(declared)),
    ]
    here = {"here": os.getcwd()}
    return [
        [
            as_text(fill(word, here)) if all(name == "here" for name, _ in variables(word)) else ""
            for word in argv
        ]
        for argv in found
        if argv
    ]


def require(declared: Mapping[str, Any]) -> list[str]:
    """The programs' paths. Nothing is ever installed."""
    if "server" in declared and find_spec("mcp") is None:
        raise Unavailable('an MCP server needs an extra: pip install ".[mcp]"')
    install = declared.get("about", {}).get("install")
    path, programs = as_text(declared.get("env", {}).get("PATH", "")) or None, []
    for program in dict.fromkeys(argv[0] for argv in _commands(declared) if argv[0]):
        if (found := shutil.which(program, path=path)) is None:
            raise Unavailable(
                f"{program} is not on the PATH" + (f"; install it with: {install}" if install else "")
            )
        programs.append(found)
    return programs


def check_paths(declared: Mapping[str, Any]) -> None:
    """Only for what looks like a script: a word such as `build` may name a file here by chance."""
    for argv in _commands(declared):
        for word in [argv[0]] * ("/" in argv[0]) + [word for word in argv[1:] if _SCRIPT.search(word)]:
            if not os.path.isabs(word) and os.path.isfile(word):
                raise ValueError(f"{word} would be looked for in the corpus's copy; write '{{here}}/{word}'")


def identify(declared: Mapping[str, Any]) -> Identity:
    about = declared.get("about", {})
    stated = {name: about.get(name) for name in ("install", "licence", "deviation", "engine")}
    programs = require(declared)
    # A script of the user's own has no version to tell one edit from the next.
    files = [
        word
        for argv in _commands(declared)
        for word in argv[1:]
        if os.path.isabs(word) and os.path.isfile(word)
    ]
    files += [] if "version_command" in about else programs
    passed = {
        name: os.environ.get(name)
        for name in declared.get("pass_env", ())
        if not re.search("KEY|TOKEN|SECRET|PASSW", name)
    }
    digest = hashlib.sha256(repr(passed).encode())
    for file in dict.fromkeys(files):
        digest.update(Path(file).read_bytes())
    pinned = about.get("pinned")
    return Identity(
        _version(declared), digest.hexdigest(), pinned=None if pinned is None else str(pinned), **stated
    )


def _version(declared: Mapping[str, Any]) -> str | None:
    command = declared.get("about", {}).get("version_command")
    if command is None:
        return None
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workspace = ToolWorkspace(Path(folder), declared)
        workspace.lay_out(Corpus([]))
        argv = list(map(as_text, fill(command, workspace.values)))
        done = run(argv, workspace.root, workspace.environment, seconds=_VERSION_SECONDS)
    if done.code != 0:
        install = declared["about"].get("install")
        raise Unavailable(
            f"{' '.join(argv)} fails{last_words(done.errors)}"
            + (f"; install it with: {install}" if install else "")
        )
    said = (done.output.strip() or done.errors).decode(errors="replace")
    return found[0] if (found := _VERSION.search(said)) else " ".join(said.split())[:60]

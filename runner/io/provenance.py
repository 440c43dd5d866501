"""Records which commit a run came from, and a digest of any uncommitted changes."""

import hashlib
import json
import os
import subprocess
import tomllib
from importlib.metadata import distribution, version
from pathlib import Path

from runner.io.digests import file_digest

# A larger untracked file is assumed to be data, so only its name and size are hashed.
_MAX_HASHED_BYTES = 1 << 20

SourceVersion = dict[str, str | None]


def release() -> str:
    """Returns ctxbench's version. In a clone, the installed metadata may be older than the code."""
    project_file = Path(__file__).parents[2] / "pyproject.toml"
    project = (
        tomllib.loads(project_file.read_text("utf-8")).get("project", {}) if project_file.is_file() else {}
    )
    return str(project["version"]) if project.get("name") == "ctxbench" else version("ctxbench")


def source_versions(outputs: Path) -> dict[str, SourceVersion]:
    """Returns the versions of ctxbench itself and of the repository that it is run in."""
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        own_version = _repository_version(checkout, outputs)
    else:
        installed = json.loads(distribution("ctxbench").read_text("direct_url.json") or "{}")
        own_version = {"commit": installed.get("vcs_info", {}).get("commit_id"), "dirty_patch": None}
    return {"ctxbench": own_version, "project": _repository_version(Path.cwd(), outputs)}


def _git(folder: Path, *arguments: str) -> bytes:
    # --no-optional-locks stops git from rewriting its index, since the folder may be the corpus.
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True
    ).stdout


def _repository_version(folder: Path, outputs: Path) -> SourceVersion:
    try:
        root = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
        commit = _git(root, "rev-parse", "HEAD").decode().strip()
        patch = _git(root, "diff-index", "--patch", "--binary", "--full-index", "HEAD", "--")
        untracked = _git(root, "ls-files", "--others", "--exclude-standard", "-z").split(b"\0")
        for name in filter(None, untracked):
            path = root / os.fsdecode(name)
            if path.is_file() and not path.is_relative_to(outputs.resolve()):
                size = path.stat().st_size
                content_id = str(size) if size > _MAX_HASHED_BYTES else file_digest(path)
                patch += b"%s\0%s\0" % (name, content_id.encode())
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None, "dirty_patch": None}
    return {"commit": commit, "dirty_patch": hashlib.sha256(patch).hexdigest() if patch else None}

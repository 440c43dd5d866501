"""Which commit a run came from, and whether its files had been changed."""

import hashlib
import json
import os
import subprocess
from importlib.metadata import distribution
from pathlib import Path

from runner.io.digests import file_digest

# An untracked file above this size is data; its name and size stand in for it.
_MAX_HASHED_BYTES = 1 << 20

SourceVersion = dict[str, str | None]


def source_versions(outputs: Path) -> dict[str, SourceVersion]:
    """For ctxbench itself, and for the repository that it is run in."""
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        ours = _repository(checkout, outputs)
    else:
        installed = json.loads(distribution("ctxbench").read_text("direct_url.json") or "{}")
        ours = {"commit": installed.get("vcs_info", {}).get("commit_id"), "dirty_patch": None}
    return {"ctxbench": ours, "project": _repository(Path.cwd(), outputs)}


def _git(folder: Path, *arguments: str) -> bytes:
    # Without optional locks git does not refresh its index: the folder may be the corpus.
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True
    ).stdout


def _repository(folder: Path, outputs: Path) -> SourceVersion:
    try:
        top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
        commit = _git(top, "rev-parse", "HEAD").decode().strip()
        patch = _git(top, "diff-index", "--patch", "--binary", "--full-index", "HEAD", "--")
        for name in filter(None, _git(top, "ls-files", "--others", "--exclude-standard", "-z").split(b"\0")):
            path = top / os.fsdecode(name)
            if path.is_file() and not path.is_relative_to(outputs.resolve()):
                size = path.stat().st_size
                patch += b"%s\0%s\0" % (
                    name,
                    (str(size) if size > _MAX_HASHED_BYTES else file_digest(path)).encode(),
                )
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None, "dirty_patch": None}
    return {"commit": commit, "dirty_patch": hashlib.sha256(patch).hexdigest() if patch else None}

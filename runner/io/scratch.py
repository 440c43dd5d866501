"""Creates and measures an arm's scratch folder."""

import os
import tempfile
from pathlib import Path

# A tool that finds one of these in a parent folder may read that repository's ignore files or instructions.
_REPOSITORY_MARKERS = (".git", ".hg", ".svn", ".jj", ".gitignore", ".ignore", "AGENTS.md", "CLAUDE.md")


def make_scratch_folder() -> Path:
    """Creates a temporary folder that is not inside a repository. The caller removes it."""
    candidates = [Path(folder).resolve() for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp")]
    for candidate in candidates:
        if not _is_inside_repository(candidate) and os.access(candidate, os.W_OK):
            return Path(tempfile.mkdtemp(prefix="ctxbench-", dir=candidate))
    raise OSError(f"{candidates[0]} lies inside a repository; set TMPDIR to a folder that does not")


def _is_inside_repository(path: Path) -> bool:
    return any(
        (folder / marker).exists() for folder in (path, *path.parents) for marker in _REPOSITORY_MARKERS
    )


def folder_size(folder: Path) -> int:
    return sum(os.lstat(Path(parent, name)).st_size for parent, _, names in os.walk(folder) for name in names)

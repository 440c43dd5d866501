"""An arm's own folder."""

import os
import tempfile
from pathlib import Path

# A tool that finds one of these above it may read the repository's ignore files or instructions.
_SIGNS = (".git", ".hg", ".svn", ".jj", ".gitignore", ".ignore", "AGENTS.md", "CLAUDE.md")


def outside_any_repository() -> Path:
    """A new folder, which the caller removes."""
    homes = [Path(home).resolve() for home in (tempfile.gettempdir(), "/tmp", "/var/tmp")]
    for home in homes:
        is_inside = any((folder / sign).exists() for folder in (home, *home.parents) for sign in _SIGNS)
        if not is_inside and os.access(home, os.W_OK):
            return Path(tempfile.mkdtemp(prefix="ctxbench-", dir=home))
    raise OSError(f"{homes[0]} lies inside a repository; set TMPDIR to a folder that does not")


def folder_size(folder: Path) -> int:
    return sum(os.lstat(Path(at, name)).st_size for at, _, names in os.walk(folder) for name in names)

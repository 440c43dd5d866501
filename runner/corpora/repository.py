"""A git repository, read from its objects. With no checkout, no hook or filter runs."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import Path

from runner.corpora.collector import Collector
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, one_line

_FILE_MODES = (b"100644", b"100755")
# Set inside git hooks, they would point every command at another repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    return kept | {"GIT_TERMINAL_PROMPT": "0"}


def git(repository: Path, *arguments: str, given: str = "") -> bytes:
    done = subprocess.run(
        ["git", *arguments], cwd=repository, env=_environment(), input=given.encode(), capture_output=True
    )
    if done.returncode:
        raise InputError(f"corpus.url: git says: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout


def find_commit(repository: Path, rev: str) -> str | None:
    try:
        found = git(repository, "rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}")
    except InputError:
        return None
    return found.decode().strip()


class Repository:
    """The history of a corpus, up to `head`. `path` may be a folder inside the repository."""

    def __init__(self, path: Path, head: str, collector: Collector, root: Path | None) -> None:
        self.path, self.head, self.collector, self._root = path, head, collector, root

    @cached_property
    def prefix(self) -> str:
        """The corpus root's path in the repository."""
        return git(self.path, "rev-parse", "--show-prefix").decode(errors="replace").removesuffix("\n")

    def before(self, issue: str, base_commit: str | None) -> str | None:
        # Only a hash: a branch's name would mean whatever it points at today.
        is_hash = base_commit and re.fullmatch(r"[0-9a-fA-F]{7,64}", base_commit)
        return find_commit(self.path, base_commit or "") if is_hash and shutil.which("git") else None

    def oldest_first(self, revisions: Collection[str]) -> list[str]:
        given = "\n".join(sorted(revisions))
        listed = git(self.path, "rev-list", "--date-order", "--reverse", "--stdin", given=given)
        return [commit for commit in listed.decode().split() if commit in revisions]

    def at(self, revision: str, name: str | None = None) -> Snapshot:
        collector = self.collector
        collector.clear()
        listing = git(self.path, "ls-tree", "-r", "-l", "-z", revision)
        with subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self.path,
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as objects:
            for entry in filter(None, listing.split(b"\0")):
                details, _, raw_name = entry.partition(b"\t")
                mode, _, blob, size = details.split()
                path = raw_name.decode(errors="replace")
                if not collector.wants(path):
                    continue
                if mode not in _FILE_MODES:
                    collector.skipped["link or special file"] += 1
                elif not size.isdigit():
                    raise InputError(f"corpus.url: the repository lacks the contents of {path}")
                else:
                    collector.add(path, int(size), partial(_blob, objects, blob, int(size)), blob)
        return collector.snapshot(name or f"commit {revision[:12]}", {"commit": revision}, self._root)


def _blob(objects: "subprocess.Popen[bytes]", blob: bytes, size: int) -> bytes:
    assert objects.stdin and objects.stdout
    objects.stdin.write(blob + b"\n")
    objects.stdin.flush()
    objects.stdout.readline()
    return objects.stdout.read(size + 1)[:size]

"""Reads a git repository's objects directly. Nothing is checked out, so no hook or filter runs."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

from runner.corpora.collector import Collector, as_id, is_attributes_file
from runner.corpora.snapshot import Snapshot
from runner.corpora.tree import LINK, Entry, File, Tree, mode_of
from runner.errors import InputError, one_line

_REGULAR_FILE_MODES = (b"100644", b"100755")
_SUBMODULE_MODE = b"160000"
# Git sets these inside hooks. If inherited, they would point every command at another repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    return inherited | {"GIT_TERMINAL_PROMPT": "0"}


def git(repository: Path, *arguments: str, stdin: str = "") -> bytes:
    process = subprocess.run(
        ["git", *arguments], cwd=repository, env=_environment(), input=stdin.encode(), capture_output=True
    )
    if process.returncode:
        raise InputError(f"corpus.url: git failed: {one_line(process.stderr.decode(errors='replace'))}")
    return process.stdout


def find_commit(repository: Path, rev: str) -> str | None:
    try:
        output = git(repository, "rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}")
    except InputError:
        return None
    return output.decode().strip()


class Repository:
    """The history of a corpus, up to `head`. `path` may be a folder inside the repository."""

    def __init__(self, path: Path, head: str, collector: Collector, root: Path | None) -> None:
        self.path = path
        self.head = head
        self.collector = collector
        self._root = root
        # By mode and blob, so that the trees of many commits share their unchanged files.
        self._files: dict[tuple[bytes, bytes], File] = {}

    @cached_property
    def prefix(self) -> str:
        """The path of the corpus root, relative to the top of the repository."""
        return git(self.path, "rev-parse", "--show-prefix").decode(errors="replace").removesuffix("\n")

    def revision_before_fix(self, issue: str, base_commit: str | None) -> str | None:
        # Only a hash is accepted, because a branch name would resolve to wherever it points today.
        if not base_commit or not re.fullmatch(r"[0-9a-fA-F]{7,64}", base_commit):
            return None
        if shutil.which("git") is None:
            return None
        return find_commit(self.path, base_commit)

    def commit_before(self, moment: datetime) -> str | None:
        """The last commit on the way to `head` that was made by then."""
        try:
            output = git(
                self.path, "rev-list", "-1", "--first-parent", f"--before={moment.isoformat()}", self.head
            )
        except (InputError, OSError):
            return None
        return output.decode().strip() or None

    def oldest_first(self, revisions: Collection[str]) -> list[str]:
        stdin = "\n".join(sorted(revisions))
        output = git(self.path, "rev-list", "--date-order", "--reverse", "--stdin", stdin=stdin)
        return [commit for commit in output.decode().split() if commit in revisions]

    def snapshot_at(self, revision: str, name: str | None = None) -> Snapshot:
        collector = self.collector
        collector.clear()
        with self._cat_file() as cat_file:
            for path, mode, blob, size in self._list_files(revision):
                if is_attributes_file(path) and mode in _REGULAR_FILE_MODES and size.isdigit():
                    collector.add_attributes(path, int(size), partial(_read_blob, cat_file, blob, int(size)))
                if not collector.wants(path):
                    continue
                if mode not in _REGULAR_FILE_MODES:
                    collector.skipped["link or special file"] += 1
                else:
                    length = _known_size(path, size)
                    collector.add(path, length, partial(_read_blob, cat_file, blob, length), blob)
        snapshot = collector.snapshot(name or f"commit {revision[:12]}", {"commit": revision}, self._root)
        return replace(snapshot, tree=Tree(snapshot.corpus, partial(self._tree_entries, revision)))

    def _tree_entries(self, revision: str) -> Iterator[Entry]:
        with self._cat_file() as cat_file:

            def read(mode: bytes, blob: bytes, size: int) -> File:
                if (mode, blob) not in self._files:
                    file_mode = LINK if mode.decode() == LINK else mode_of(int(mode, 8))
                    self._files[mode, blob] = File(_read_blob(cat_file, blob, size), file_mode)
                return self._files[mode, blob]

            for path, mode, blob, size in self._list_files(revision):
                if mode != _SUBMODULE_MODE and not self.collector.excludes(path):
                    length = _known_size(path, size)
                    yield as_id(path), length, partial(read, mode, blob, length)

    def _list_files(self, revision: str) -> Iterator[tuple[str, bytes, bytes, bytes]]:
        """Yields each file's path, mode, blob and size."""
        for entry in filter(None, git(self.path, "ls-tree", "-r", "-l", "-z", revision).split(b"\0")):
            details, _, raw_path = entry.partition(b"\t")
            mode, _, blob, size = details.split()
            yield raw_path.decode(errors="replace"), mode, blob, size

    def _cat_file(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self.path,
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )


def _known_size(path: str, size: bytes) -> int:
    if not size.isdigit():
        raise InputError(f"corpus.url: the repository lacks the contents of {path}; use a full clone")
    return int(size)


def _read_blob(cat_file: "subprocess.Popen[bytes]", blob: bytes, size: int) -> bytes:
    assert cat_file.stdin and cat_file.stdout
    cat_file.stdin.write(blob + b"\n")
    cat_file.stdin.flush()
    # The response is a header line, the contents and a newline.
    cat_file.stdout.readline()
    return cat_file.stdout.read(size + 1)[:size]

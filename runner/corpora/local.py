"""A corpus read from a local folder, which is never modified."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

from runner.corpora.collector import Collector, Patterns, as_id, is_attributes_file
from runner.corpora.globs import Globs
from runner.corpora.repository import Repository, git
from runner.corpora.snapshot import Snapshot
from runner.corpora.tree import LINK, Entry, File, Tree, mode_of
from runner.errors import InputError
from runner.io.folders import cache_folder, existing_path, output_folder
from runner.io.text import decode_file

log = logging.getLogger(__name__)

# The .gitignore files that apply, outermost first, each with the relative path of its folder.
IgnoreRules = tuple[tuple[str, Globs], ...]

_VERSION_CONTROL_FOLDERS = {".git", ".hg", ".svn"}
# Outside a clone nothing says which files are private or generated, so the usual ones stay out of a tree.
_NOT_SHARED = Globs(
    [".env", ".env.*", ".envrc", ".netrc", ".npmrc", ".pypirc", ".ssh/", ".aws/", "__pycache__/", ".*_cache/"]
)
# The coarsest step in which a file system records times.
_TIMESTAMP_SECONDS = 2


@dataclass(frozen=True)
class Local:
    path: str
    include: Patterns = None
    exclude: Patterns = None

    def load(self) -> Snapshot:
        return self.reader().read()

    def reader(self) -> "FolderReader":
        root = existing_path("corpus.path", self.path)
        if not root.is_dir():
            raise InputError(
                f"corpus.path: {self.path!r} is a file, not a folder; give the folder that holds it"
            )
        return FolderReader(root, self.path, Collector(self.include, self.exclude))


class FolderReader:
    """Reads a folder again and again. After the first time, it opens only the files that have changed."""

    def __init__(self, root: Path, name: str, collector: Collector) -> None:
        self._root = root
        self._name = name
        self._collector = collector
        self._is_ignored = cache(_is_ignored)

    def read(self) -> Snapshot:
        root = self._root
        collector = self._collector
        collector.clear()
        is_in_clone = any((folder / ".git").exists() for folder in (root.resolve(), *root.resolve().parents))
        tracked = _tracked_paths(root) if is_in_clone else set()
        for name, entry in _walk(
            root.resolve(), collector.wants, collector.skipped, tracked, self._is_ignored
        ):
            try:
                stat = entry.stat()
                read_bytes = partial(_read_bytes, entry.path)
                if is_attributes_file(name):
                    collector.add_attributes(name, stat.st_size, read_bytes)
                if collector.wants(name):
                    collector.add(name, stat.st_size, read_bytes, _file_version(stat))
            except OSError:
                collector.skipped["unreadable"] += 1
        collector.forget_other_versions()
        snapshot = collector.snapshot(self._name, {}, root.absolute())
        # A folder of which git knows nothing is a plain one, even under a home folder that is a repository.
        is_tracked = bool(tracked) or (root / ".git").exists()
        list_entries = partial(self._tree_entries, root.resolve(), tracked if is_tracked else None, snapshot)
        snapshot = replace(snapshot, tree=Tree(snapshot.corpus, list_entries))
        if is_in_clone:
            history = Repository(root.absolute(), "HEAD", collector, root.absolute())
            return replace(snapshot, history=history)
        return snapshot

    def _tree_entries(self, root: Path, tracked: set[str] | None, snapshot: Snapshot) -> Iterator[Entry]:
        """Of a clone, only documents and tracked files are taken, since any other may hold a secret."""

        def wants(name: str) -> bool:
            if as_id(name) in snapshot.corpus:
                return True
            is_shared = not _NOT_SHARED.selects(name) if tracked is None else as_id(name) in tracked
            return is_shared and not self._collector.excludes(name)

        for name, entry in _walk(root, wants, Counter(), tracked or set(), self._is_ignored, is_whole=True):
            if wants(name) and (entry.is_symlink() or os.access(entry.path, os.R_OK)):
                yield as_id(name), entry.stat(follow_symlinks=False).st_size, partial(_read_file, entry)


def _read_file(entry: os.DirEntry[str]) -> File:
    if entry.is_symlink():
        return File(os.fsencode(os.readlink(entry.path)), LINK)
    return File(_read_bytes(entry.path), mode_of(entry.stat().st_mode))


def _read_bytes(path: str) -> bytes:
    return Path(path).read_bytes()


def _file_version(stat: os.stat_result) -> bytes | None:
    """Returns None for a file so new that another edit could leave its times as they are."""
    if time.time() - stat.st_ctime < _TIMESTAMP_SECONDS:
        return None
    return b"%d %d %d %d" % (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _tracked_paths(root: Path) -> set[str]:
    """Returns the files that git tracks, and their folders. No ignore rule applies to them."""
    try:
        # The monitor is a program that the repository's own settings may name.
        listing = git(root, "-c", "core.fsmonitor=", "ls-files", "-z", "--cached")
    except (InputError, OSError):
        log.warning(
            "git cannot list the files of %s, so tracked files that .gitignore matches are left out", root
        )
        return set()
    paths = set()
    for name in listing.split(b"\0"):
        path = as_id(os.fsdecode(name))
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return paths


def _walk(
    root: Path,
    wants: Callable[[str], bool],
    skipped: Counter[str],
    tracked: set[str],
    matches_ignores: Callable[[str, bool, IgnoreRules], bool],
    is_whole: bool = False,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """With `is_whole`, it also yields links, and installed packages that git tracks."""
    # If ctxbench's own files were part of the corpus, every run would change its digest.
    own_folders = {str(output_folder().resolve()), str(cache_folder().resolve())}
    pending: list[tuple[Path, str, IgnoreRules, bool]] = [(root, "", (), False)]
    while pending:
        folder, prefix, ignores, is_in_ignored_folder = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            ignores += _read_gitignore(folder / ".gitignore", prefix)
        except OSError:
            skipped["unreadable"] += 1
            continue
        for entry in entries:
            name = prefix + entry.name
            if entry.name in _VERSION_CONTROL_FOLDERS or entry.path in own_folders:
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if not (is_folder or wants(name) or is_attributes_file(name) or os.path.isdir(entry.path)):
                continue
            is_ignored = is_in_ignored_folder or matches_ignores(name, is_folder, ignores)
            if is_ignored and as_id(name) not in tracked:
                continue
            if is_folder:
                is_installed = entry.name == "node_modules" or os.path.isfile(Path(entry.path, "pyvenv.cfg"))
                if is_installed and not (is_whole and as_id(name) in tracked):
                    skipped["folder of installed packages"] += 1
                else:
                    pending.append((Path(entry.path), name + "/", ignores, is_ignored))
            elif entry.is_file(follow_symlinks=False) or (is_whole and entry.is_symlink()):
                yield name, entry
            else:
                # A link's target is read under its own name if it is inside the folder.
                skipped["link or special file"] += 1


def _read_gitignore(path: Path, prefix: str) -> IgnoreRules:
    if path.is_symlink() or not path.is_file():
        return ()
    text = decode_file(path, path.read_bytes()) or ""
    return ((prefix, _compile_gitignore(text)),)


@lru_cache(1024)
def _compile_gitignore(text: str) -> Globs:
    """The same text gives the same object, so that a reader can remember what it matched."""
    return Globs(text.split("\n"))


def _is_ignored(name: str, is_folder: bool, ignores: IgnoreRules) -> bool:
    for prefix, globs in reversed(ignores):
        verdict = globs.match_exact(name.removeprefix(prefix), is_folder)
        if verdict is not None:
            return verdict
    return False

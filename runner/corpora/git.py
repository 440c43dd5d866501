"""One commit of a git repository, read from its objects. With no checkout, no hook or filter runs."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from runner.corpora.collector import Collector, Patterns
from runner.corpora.snapshot import Snapshot
from runner.digests import value_digest
from runner.downloads.cache import download_path
from runner.errors import InputError, one_line, unknown, without_credentials
from runner.folders import existing_path

log = logging.getLogger(__name__)

_REMOTE = re.compile(r"\w[\w+.-]*://|[\w.@-]+:(?!:)")
_FILE_MODES = (b"100644", b"100755")
# Set inside git hooks, they would point every command at another repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


@dataclass(frozen=True)
class Git:
    url: str
    rev: str = "HEAD"
    include: Patterns = None
    exclude: Patterns = None

    def load(self) -> Snapshot:
        if shutil.which("git") is None:
            raise InputError("corpus=git needs git on the PATH")
        is_remote = bool(_REMOTE.match(self.url)) and not os.path.exists(self.url)
        repository = _clone(self.url, self.rev) if is_remote else existing_path("corpus.url", self.url)
        commit = _commit(repository, self.rev)
        if commit is None:
            names = _git(repository, "for-each-ref", "--format=%(refname:short)").decode(errors="replace")
            raise InputError(unknown("corpus.rev", self.rev, names.split()))
        collector = Collector(self.include, self.exclude)
        _collect(repository, commit, collector)
        root = None if is_remote else repository.absolute()
        return collector.snapshot(f"{self.url} at {self.rev}", {"commit": commit}, root)


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    return kept | {"GIT_TERMINAL_PROMPT": "0"}


def _git(repository: Path, *arguments: str) -> bytes:
    done = subprocess.run(
        ["git", *arguments], cwd=repository, env=_environment(), stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        raise InputError(f"corpus.url: git says: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout


def _commit(repository: Path, rev: str) -> str | None:
    try:
        found = _git(repository, "rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}")
    except InputError:
        return None
    return found.decode().strip()


def _clone(url: str, rev: str) -> Path:
    shown = without_credentials(url)
    clone = download_path(f"git-{value_digest(shown)}")
    if not clone.exists():
        log.info("cloning %s", shown)
        clone.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=clone.parent, prefix=".") as scratch:
            _git(
                Path(scratch),
                "-c",
                "clone.defaultRemoteName=origin",
                "clone",
                "--quiet",
                "--bare",
                "--",
                url,
                "clone",
            )
            # The remote's URL may hold a token, which must not stay on disk.
            _git(Path(scratch, "clone"), "config", "--remove-section", "remote.origin")
            if not clone.exists():
                Path(scratch, "clone").rename(clone)
        return clone
    commit = _commit(clone, rev)
    # A branch or tag may have moved; a commit's own hash cannot.
    if commit is None or not (len(rev) >= 7 and commit.startswith(rev)):
        try:
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            _git(clone, "fetch", "--quiet", "--no-write-fetch-head", "--", url, *refs)
        except InputError:
            if commit is None:
                raise
            log.warning("cannot reach %s; using %s as it was last fetched", shown, rev)
    return clone


def _collect(repository: Path, commit: str, collector: Collector) -> None:
    listing = _git(repository, "ls-tree", "-r", "-l", "-z", commit)
    with subprocess.Popen(
        ["git", "cat-file", "--batch"],
        cwd=repository,
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as objects:
        for entry in filter(None, listing.split(b"\0")):
            details, _, raw_name = entry.partition(b"\t")
            mode, _, blob, size = details.split()
            name = raw_name.decode(errors="replace")
            if not collector.wants(name):
                continue
            if mode not in _FILE_MODES:
                collector.skipped["link or special file"] += 1
            elif not size.isdigit():
                raise InputError(f"corpus.url: the repository lacks the contents of {name}")
            else:
                collector.add(name, int(size), partial(_blob, objects, blob, int(size)))


def _blob(objects: "subprocess.Popen[bytes]", blob: bytes, size: int) -> bytes:
    assert objects.stdin and objects.stdout
    objects.stdin.write(blob + b"\n")
    objects.stdin.flush()
    objects.stdout.readline()
    return objects.stdout.read(size + 1)[:size]

"""Loads one commit of a git repository. Nothing is checked out, so no hook or filter runs."""

import logging
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from runner.corpora.collector import Collector, Patterns
from runner.corpora.repository import Repository, find_commit, git
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, unknown, without_credentials
from runner.io.digests import value_digest
from runner.io.downloads.cache import download_path
from runner.io.folders import existing_path

log = logging.getLogger(__name__)

_REMOTE_URL = re.compile(r"\w[\w+.-]*://|[\w.@-]+:(?!:)")


@dataclass(frozen=True)
class Git:
    url: str
    rev: str = "HEAD"
    include: Patterns = None
    exclude: Patterns = None

    def load(self) -> Snapshot:
        if shutil.which("git") is None:
            raise InputError("corpus=git needs git on the PATH; install git")
        is_remote = bool(_REMOTE_URL.match(self.url)) and not os.path.exists(self.url)
        path = _clone_or_fetch(self.url, self.rev) if is_remote else existing_path("corpus.url", self.url)
        commit = find_commit(path, self.rev)
        if commit is None:
            refs = git(path, "for-each-ref", "--format=%(refname:short)").decode(errors="replace")
            raise InputError(unknown("corpus.rev", self.rev, refs.split()))
        root = None if is_remote else path.absolute()
        repository = Repository(path, commit, Collector(self.include, self.exclude), root)
        return replace(repository.snapshot_at(commit, f"{self.url} at {self.rev}"), history=repository)


def _clone_or_fetch(url: str, rev: str) -> Path:
    """Returns the path of the cached bare clone, after creating or updating it."""
    public_url = without_credentials(url)
    clone = download_path(f"git-{value_digest(public_url)}")
    if not clone.exists():
        log.info("cloning %s", public_url)
        _clone(url, clone)
        return clone
    commit = find_commit(clone, rev)
    # A branch or tag may have moved since the last fetch, but a commit hash cannot.
    if commit is not None and len(rev) >= 7 and commit.startswith(rev):
        return clone
    refspecs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    try:
        git(clone, "fetch", "--quiet", "--no-write-fetch-head", "--", url, *refspecs)
    except InputError:
        if commit is None:
            raise
        log.warning("cannot reach %s; using %s as it was last fetched", public_url, rev)
    return clone


def _clone(url: str, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        command = ("clone", "--quiet", "--bare", "--", url, "clone")
        git(Path(scratch), "-c", "clone.defaultRemoteName=origin", *command)
        # The remote's URL may contain a token, which must not stay on disk.
        git(Path(scratch, "clone"), "config", "--remove-section", "remote.origin")
        if not destination.exists():
            Path(scratch, "clone").rename(destination)

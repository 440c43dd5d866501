"""One commit of a git repository, read from its objects. With no checkout, no hook or filter runs."""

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

_REMOTE = re.compile(r"\w[\w+.-]*://|[\w.@-]+:(?!:)")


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
        path = _clone(self.url, self.rev) if is_remote else existing_path("corpus.url", self.url)
        commit = find_commit(path, self.rev)
        if commit is None:
            names = git(path, "for-each-ref", "--format=%(refname:short)").decode(errors="replace")
            raise InputError(unknown("corpus.rev", self.rev, names.split()))
        root = None if is_remote else path.absolute()
        repository = Repository(path, commit, Collector(self.include, self.exclude), root)
        return replace(repository.at(commit, f"{self.url} at {self.rev}"), history=repository)


def _clone(url: str, rev: str) -> Path:
    shown = without_credentials(url)
    clone = download_path(f"git-{value_digest(shown)}")
    if not clone.exists():
        log.info("cloning %s", shown)
        clone.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=clone.parent, prefix=".") as scratch:
            git(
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
            git(Path(scratch, "clone"), "config", "--remove-section", "remote.origin")
            if not clone.exists():
                Path(scratch, "clone").rename(clone)
        return clone
    commit = find_commit(clone, rev)
    # A branch or tag may have moved; a commit's own hash cannot.
    if commit is None or not (len(rev) >= 7 and commit.startswith(rev)):
        try:
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            git(clone, "fetch", "--quiet", "--no-write-fetch-head", "--", url, *refs)
        except InputError:
            if commit is None:
                raise
            log.warning("cannot reach %s; using %s as it was last fetched", shown, rev)
    return clone

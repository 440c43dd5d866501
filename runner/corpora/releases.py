"""Uses a package's releases in place of the base commits of its SWE-bench issues."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from runner.corpora.collector import Patterns
from runner.corpora.pypi import Pypi
from runner.corpora.snapshot import Snapshot
from runner.corpora.swebench import lite_file
from runner.io.downloads.packages import package_file


@dataclass(frozen=True)
class Releases:
    package: str
    # Each entry has a `version` and its `sha256`.
    releases: list[Mapping[str, str]]
    include: Patterns = None
    exclude: Patterns = None

    def load(self) -> Snapshot:
        """Loads the newest release, which is the corpus for tasks that do not use history."""
        return replace(self.snapshot_at(max(self._sha256_by_version, key=Version)), history=self)

    def revision_before_fix(self, issue: str, base_commit: str | None) -> str | None:
        version = self._version_by_issue.get(issue)
        return version if version in self._sha256_by_version else None

    def oldest_first(self, revisions: Collection[str]) -> list[str]:
        return sorted(revisions, key=Version)

    def snapshot_at(self, revision: str) -> Snapshot:
        sha256 = self._sha256_by_version[revision]
        return Pypi(self.package, revision, sha256, self.include, self.exclude).load()

    def fetch(self) -> None:
        lite_file()
        for version, sha256 in self._sha256_by_version.items():
            package_file(self.package, version, sha256)

    @cached_property
    def _sha256_by_version(self) -> dict[str, str]:
        return {release["version"]: release["sha256"] for release in self.releases}

    @cached_property
    def _version_by_issue(self) -> dict[str, str | None]:
        """Maps each issue to the newest x.y release that still has the code from before its fix."""
        return dict(json.loads(Path(__file__).with_name(f"{self.package}_releases.json").read_bytes()))

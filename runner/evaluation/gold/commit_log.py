"""A repository's first-parent commits, each with what a person said it does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from runner.corpora.collector import as_id
from runner.corpora.repository import Repository, git
from runner.errors import one_line
from runner.io.text import clean

_PAGE = 1000
_FORMAT = "--format=%x1e%H%x00%P%x00%an <%ae>%x00%cs%x00%s%x00%b"
# Each overrides a setting of the user's that would change what is printed.
_FLAGS = ("-z", "--name-status", "--no-renames", "--relative", "--no-show-signature", "--encoding=UTF-8")
_BOT = re.compile(
    r"(?<![a-z])bot\b|dependabot|renovate|github-actions|pre-commit-ci|greenkeeper|semantic-release|weblate"
    r"|(?-i:[a-z]Bot\b)|(release|merge|build|auto|ci|ro)bot\b",
    re.IGNORECASE,
)
_MERGE = re.compile(r"Merge (pull request|(remote-tracking )?branch|tag|commit|\S+ into)\b|Merged in \S+")
_MERGE_BOILERPLATE = re.compile(r"#|See merge request|Conflicts:|[\w-]+-by:|\* ")
_NUMBERS = re.compile(r"^Merged PR \d+: |(\s*\([#!]\d+\))+$")
_VERSION = r"v?\d+\.\d+"
# "Release the lock" is no release: it takes a version, or one of the set phrases.
_RELEASE = re.compile(
    rf"""^\w+\(release\) | ^(\[.*?\]\ *|\w+(\(.*?\))?:\ *)? (
        {_VERSION}\S*($|\ releas)
        | (\w+\ ){{0,2}} (releas\w+|version|publish\w*|tag) \W+ (\w+\ ){{0,2}} {_VERSION}
        | release$
        | (prepar\w+|new|post\W?) (\ for)? (\ the)? (\ next)? \ ?release\b
        | bump\w*\ (.*\ )? (version|to\ {_VERSION})
        | version\ bump
    )""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]
    author: str
    date: str
    subject: str
    body: str
    # Each changed corpus file, and whether it was there before.
    files: dict[str, bool]

    @property
    def intent(self) -> str:
        """The subject or, for a merge, the pull request's title. Empty for a merge without one."""
        title = self.subject
        if _MERGE.match(title):
            title = self.body.strip().partition("\n")[0]
            title = "" if _MERGE_BOILERPLATE.match(title) else title
        return _NUMBERS.sub("", one_line(title))

    @property
    def is_release(self) -> bool:
        return _RELEASE.search(self.intent) is not None


def first_parent_log(repository: Repository) -> Iterator[Commit]:
    """Newest first, a page at a time, so that a long history is read only as far as it is needed."""
    start: str | None = repository.head
    while start:
        arguments = ("log", "--first-parent", "--diff-merges=first-parent", f"-{_PAGE}", _FORMAT, *_FLAGS)
        text = git(repository.path, *arguments, start, "--").decode(errors="replace")
        start = None
        for entry in re.split("\x1e(?=[0-9a-f]{40,64}\0)", text)[1:]:
            name, parents, author, date, subject, body, *changes = entry.split("\0")
            files = {
                as_id(path): status.strip() != "A"
                for status, path in zip(changes[::2], changes[1::2], strict=False)
                if repository.collector.wants(path)
            }
            yield Commit(name, parents.split(), author, date, clean(subject), clean(body), files)
            start = next(iter(parents.split()), None)


def is_by_bot(commit: Commit, repository: Repository) -> bool:
    """A merge belongs to whoever wrote the branch, not to whoever pressed the button."""
    author = commit.author
    if len(commit.parents) > 1:
        # The branch's first commit: a bot may have tidied a person's work afterwards.
        span = f"{commit.parents[0]}..{commit.parents[1]}"
        found = git(repository.path, "log", "--no-show-signature", "--format=%an <%ae>", span, "--")
        author = found.decode(errors="replace").strip().rpartition("\n")[2] or author
    return _BOT.search(author) is not None

"""Episodes from a repository's earlier commits, or from the user's file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from runner.contract import Episode
from runner.corpora.paths import document_id, normalise
from runner.corpora.repository import Repository
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, unknown
from runner.evaluation.gold.commit_log import first_parent_log
from runner.io.records import Record, read_json

# A commit that changes more says little about any one file.
_MAX_FILES = 3
_REVERT = re.compile(r'Revert "(.+)"')
_OUTCOMES = {
    **dict.fromkeys(("success", "pass", "passed", "ok", "done", "solved", "resolved", "true", "1"), True),
    **dict.fromkeys(("failure", "fail", "failed", "error", "false", "0"), False),
}


@dataclass(frozen=True, order=True)
class TimeRange:
    """A time, or a whole day."""

    start: datetime
    end: datetime

    @classmethod
    def read(cls, text: str) -> "TimeRange":
        """ISO 8601; without a zone, UTC."""
        found = datetime.fromisoformat(text.strip())
        start = found if found.tzinfo else found.replace(tzinfo=UTC)
        is_day = len(text.strip()) <= len("2000-01-01")
        return cls(start, start + timedelta(days=1, microseconds=-1) * is_day)

    def is_before(self, other: "TimeRange") -> bool:
        return self.end < other.start


def read_time_range(what: str, text: object) -> TimeRange:
    try:
        return TimeRange.read(str(text))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{what} must be a date or time such as 2026-03-01, not {text!r:.60}") from error


@dataclass(frozen=True)
class DatedEpisode:
    episode: Episode
    when: TimeRange | None
    is_decoy: bool = False


def from_commits(repository: Repository, head: str, size: int) -> list[DatedEpisode]:
    """`head` and its first parents, oldest first. A commit that one of them reverts is a failure."""
    log = first_parent_log(Repository(repository.path, head, repository.collector, None))
    small = (
        c for c in log if c.parents and c.intent and 1 <= len(c.files) <= _MAX_FILES and not c.is_release
    )
    found, reverted = [], set()
    for commit in islice(small, size):
        if undone := _REVERT.fullmatch(commit.intent):
            reverted |= {undone[1], re.sub(r"\s*\(#\d+\)$", "", undone[1])}
            continue
        episode = Episode(commit.id[:12], commit.intent, sorted(commit.files), commit.intent not in reverted)
        reverted.discard(commit.intent)
        found.append(DatedEpisode(episode, TimeRange.read(commit.date)))
    return found[::-1]


def from_file(path: Path, snapshot: Snapshot) -> list[DatedEpisode]:
    found: dict[str, DatedEpisode] = {}
    for number, record in enumerate(read_json(path, "query"), 1):
        name, query = record.text("id") or f"e{number}", (record.text("query", "task") or "").strip()
        if name in found:
            raise record.error(f"the id {name!r} is used twice")
        if not query:
            raise record.error(f"episode {name!r} has no 'query'")
        date = record.text("date", "time", "timestamp")
        when = read_time_range(f"{record.place}: the date", date) if date else None
        documents = list(dict.fromkeys(_documents(record, snapshot)))
        episode = Episode(name, query, documents, _is_success(record))
        found[name] = DatedEpisode(episode, when, record.fields.get("decoy") is True)
    if not found:
        raise InputError(f"{path}: no episodes")
    return list(found.values())


def _documents(record: Record, snapshot: Snapshot) -> Iterator[str]:
    """One that the corpus lacks is kept: files come and go."""
    given = next((record.fields[n] for n in ("documents", "files", "gold") if n in record.fields), None)
    for entry in given if isinstance(given, list) else [given]:
        if isinstance(entry, bool) or not isinstance(entry, str | int):
            raise record.error(f"'documents' must list the paths that it touched, not {given!r:.60}")
        path = str(entry).strip()
        bare = re.sub(r":\d+(-\d+)?$", "", path)
        yield document_id(path, snapshot) or document_id(bare, snapshot) or normalise(bare)


def _is_success(record: Record) -> bool:
    named = (record.fields.get(name) for name in ("outcome", "success", "status", "result"))
    given = next((value for value in named if value is not None), None)
    outcome = "success" if given is None else str(given).strip().lower()
    if outcome not in _OUTCOMES:
        raise record.error(unknown("outcome", outcome[:40], ("success", "failure")))
    return _OUTCOMES[outcome]

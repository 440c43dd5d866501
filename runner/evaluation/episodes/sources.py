"""Reads episodes from a repository's earlier commits, or from the user's file."""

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
from runner.evaluation.gold.commit_log import Commit, first_parent_log
from runner.io.records import Record, read_json

# A commit that changes more files says little about any one file.
_MAX_FILES = 3
_REVERT = re.compile(r'Revert "(.+)"')
_SUCCESS_BY_OUTCOME = {
    **dict.fromkeys(("success", "pass", "passed", "ok", "done", "solved", "resolved", "true", "1"), True),
    **dict.fromkeys(("failure", "fail", "failed", "error", "false", "0"), False),
}


@dataclass(frozen=True, order=True)
class TimeRange:
    """A single instant, or a whole day."""

    start: datetime
    end: datetime

    @classmethod
    def read(cls, text: str) -> "TimeRange":
        """Parses an ISO 8601 date or time. The default time zone is UTC."""
        text = text.strip()
        start = datetime.fromisoformat(text)
        if start.tzinfo is None:
            start = start.replace(tzinfo=UTC)
        is_date_only = len(text) <= len("2000-01-01")
        if is_date_only:
            return cls(start, start + timedelta(days=1, microseconds=-1))
        return cls(start, start)

    def is_before(self, other: "TimeRange") -> bool:
        return self.end < other.start


def read_time_range(label: str, text: object) -> TimeRange:
    try:
        return TimeRange.read(str(text))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{label} must be a date or time such as 2026-03-01, not {text!r:.60}") from error


@dataclass(frozen=True)
class DatedEpisode:
    episode: Episode
    when: TimeRange | None
    is_decoy: bool = False


def episodes_from_commits(repository: Repository, head: str, size: int) -> list[DatedEpisode]:
    """Turns `head` and its first-parent ancestors into episodes, oldest first. Reverted ones are failures."""
    commits = first_parent_log(Repository(repository.path, head, repository.collector, None))
    episodes = []
    reverted_intents = set()
    for commit in islice(filter(_is_usable, commits), size):
        if revert := _REVERT.fullmatch(commit.intent):
            subject = revert[1]
            reverted_intents.add(subject)
            reverted_intents.add(re.sub(r"\s*\(#\d+\)$", "", subject))
            continue
        is_success = commit.intent not in reverted_intents
        reverted_intents.discard(commit.intent)
        episode = Episode(commit.id[:12], commit.intent, sorted(commit.files), is_success)
        episodes.append(DatedEpisode(episode, TimeRange.read(commit.date)))
    return episodes[::-1]


def _is_usable(commit: Commit) -> bool:
    if not commit.parents or not commit.intent:
        return False
    return 1 <= len(commit.files) <= _MAX_FILES and not commit.is_release


def episodes_from_file(path: Path, snapshot: Snapshot) -> list[DatedEpisode]:
    episodes: dict[str, DatedEpisode] = {}
    for number, record in enumerate(read_json(path, "query"), 1):
        episode_id = record.text("id") or f"e{number}"
        query = (record.text("query", "task") or "").strip()
        if episode_id in episodes:
            raise record.error(f"the id {episode_id!r} is used twice; give each episode its own id")
        if not query:
            raise record.error(f"episode {episode_id!r} has no 'query'")
        date = record.text("date", "time", "timestamp")
        when = read_time_range(f"{record.place}: the date", date) if date else None
        documents = list(dict.fromkeys(_read_document_ids(record, snapshot)))
        episode = Episode(episode_id, query, documents, _is_success(record))
        episodes[episode_id] = DatedEpisode(episode, when, is_decoy=record.fields.get("decoy") is True)
    if not episodes:
        raise InputError(f"{path}: no episodes; expected JSON objects with 'query' and 'documents'")
    return list(episodes.values())


def _read_document_ids(record: Record, snapshot: Snapshot) -> Iterator[str]:
    """Keeps paths that are not in the corpus, because files are added and removed over time."""
    value = None
    for key in ("documents", "files", "gold"):
        if key in record.fields:
            value = record.fields[key]
            break
    entries = value if isinstance(value, list) else [value]
    for entry in entries:
        if isinstance(entry, bool) or not isinstance(entry, str | int):
            raise record.error(f"'documents' must list the paths that the episode touched, not {value!r:.60}")
        path = str(entry).strip()
        without_lines = re.sub(r":\d+(-\d+)?$", "", path)
        yield document_id(path, snapshot) or document_id(without_lines, snapshot) or normalise(without_lines)


def _is_success(record: Record) -> bool:
    """An episode without an outcome counts as a success."""
    for key in ("outcome", "success", "status", "result"):
        value = record.fields.get(key)
        if value is None:
            continue
        outcome = str(value).strip().lower()
        if outcome not in _SUCCESS_BY_OUTCOME:
            raise record.error(unknown("outcome", outcome[:40], ("success", "failure")))
        return _SUCCESS_BY_OUTCOME[outcome]
    return True

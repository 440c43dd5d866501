"""A file of bug-fix tasks: each an issue, a reference fix, and the tests that tell them apart."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError, unknown
from runner.execution.agent.workspace import is_plain_path, workspace_path
from runner.io.records import Record, read_yaml_records

_FIELDS = ("id", "issue", "bug", "fix", "tests", "command", "expect", "protect", "cluster")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_OF_A_SHELL = re.compile(r"&&|[|;<>]|\n\s*\S")


@dataclass(frozen=True)
class Replacement:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Bug:
    id: str
    issue: str
    # What plants the bug, where the corpus does not have it already.
    bug: Sequence[Replacement]
    fix: Sequence[Replacement]
    # Files that are written only when the command runs, so no agent reads or edits them.
    tests: Mapping[str, str]
    command: Sequence[str]
    # A pattern that a passing run prints.
    expect: str | None
    protect: Sequence[str]
    cluster: str


def read_bugs(path: Path) -> Iterator[tuple[Record, Bug]]:
    names = set()
    for number, record in enumerate(read_yaml_records(path, "issue"), 1):
        bug = _bug(record, record.text("id") or f"task{number}")
        if bug.id in names:
            raise record.error(f"the id {bug.id!r} is used twice")
        names.add(bug.id)
        yield record, bug
    if not names:
        raise InputError(f"{path}: no tasks")


def check_keys(record: Record, known: Sequence[str]) -> None:
    if extra := record.fields.keys() - set(known):
        raise record.error(unknown("key", min(extra), known))


def _bug(record: Record, name: str) -> Bug:
    check_keys(record, _FIELDS)
    planted = changes(record, "bug")
    fix = changes(record, "fix") or [Replacement(c.path, c.new, c.old) for c in reversed(planted)]
    issue, command = (record.text("issue") or "").strip(), words(record, "command")
    if missing := next(
        (key for key, value in (("issue", issue), ("command", command), ("fix", fix)) if not value), None
    ):
        raise record.error(f"task {name!r} has no {missing!r}")
    tests, cluster = files(record, "tests"), record.text("cluster") or name
    return Bug(name, issue, planted, fix, tests, command, expected(record), words(record, "protect"), cluster)


def files(record: Record, key: str) -> dict[str, str]:
    given = record.fields.get(key) or {}
    if not isinstance(given, dict) or not all(isinstance(text, str) for text in given.values()):
        raise record.error(f"{key!r} must map paths to the text of each file")
    if bad := next((path for path in given if not is_plain_path(workspace_path(path))), None):
        raise record.error(f"{key}: {bad!r} is no path inside the corpus")
    return {workspace_path(path): text for path, text in given.items()}


def expected(record: Record) -> str | None:
    try:
        re.compile(record.text("expect") or "")
    except re.error as error:
        raise record.error(f"'expect' is no regular expression: {error}") from error
    return record.text("expect")


def words(record: Record, key: str) -> list[str]:
    """A list, or one line that is split as a shell would. No shell runs it."""
    given = record.fields.get(key) or []
    if isinstance(given, str) and _OF_A_SHELL.search(_QUOTED.sub("", given)):
        raise record.error(f"{key!r}: no shell runs it, so &&, |, ; and > mean nothing; write sh -c '...'")
    try:
        found = shlex.split(given) if isinstance(given, str) else given
    except ValueError as error:
        raise record.error(f"{key!r}: {error}") from error
    if not isinstance(found, list) or not all(isinstance(word, str) for word in found):
        raise record.error(f"{key!r} must be a list of words; quote any that starts with a brace")
    return found


def changes(record: Record, key: str) -> list[Replacement]:
    given: Any = record.fields.get(key) or []
    entries = given if isinstance(given, list) else [given]
    for entry in entries:
        is_whole = isinstance(entry, dict) and entry.keys() == {"path", "old", "new"} and entry["path"]
        if not is_whole or not all(isinstance(value, str | None) for value in entry.values()):
            raise record.error(f"each entry of {key!r} needs path, old and new, as text, and nothing else")
    return [
        Replacement(workspace_path(entry["path"]), entry["old"] or "", entry["new"] or "")
        for entry in entries
    ]

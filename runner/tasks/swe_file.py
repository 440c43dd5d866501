"""Reads a file of bug-fix tasks. Each has an issue, a reference fix, and tests that the fix makes pass."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from runner.errors import InputError, unknown
from runner.execution.agent.workspace import is_plain_path, workspace_path
from runner.io.records import Record, read_yaml_records
from runner.tasks.pytest_report import PytestRules, is_pytest

_PYTEST_KEYS = ("fail_to_pass", "ignore", "min_passed")
_TASK_KEYS = (
    *("id", "issue", "bug", "fix", "tests", "command", "expect", "protect", "cluster"),
    *("commit", "tests_from", "pythonpath", *_PYTEST_KEYS),
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"&&|[|;<>]|\n\s*\S")


@dataclass(frozen=True)
class Replacement:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Bug:
    id: str
    issue: str
    # The edits that introduce the bug, if the corpus does not already have it.
    bug: Sequence[Replacement]
    fix: Sequence[Replacement]
    # Files that exist only while the command runs, so that an agent cannot read or edit them.
    tests: Mapping[str, str]
    command: Sequence[str]
    # A regular expression that the output of a passing run must match.
    expect: str | None
    protect: Sequence[str]
    cluster: str
    # The commit that the task starts at, if it is not the corpus as loaded.
    commit: str | None = None
    # A later commit, whose test files take the place of the task's while the command runs.
    tests_from: str | None = None
    # The folders of the checkout that Python searches before any installed package.
    pythonpath: Sequence[str] = ()
    pytest: PytestRules | None = None

    @property
    def digest_fields(self) -> dict[str, Any]:
        """Leaves out the optional fields that are not set, so that adding one changes no stored digest."""
        optional = ("commit", "tests_from", "pythonpath", "pytest")
        return {name: value for name, value in asdict(self).items() if value or name not in optional}


def read_bugs(path: Path) -> Iterator[tuple[Record, Bug]]:
    used_ids = set()
    for number, record in enumerate(read_yaml_records(path, "issue"), 1):
        bug = _read_bug(record, record.text("id") or f"task{number}")
        if bug.id in used_ids:
            raise record.error(f"the id {bug.id!r} is used twice; give each task its own id")
        used_ids.add(bug.id)
        yield record, bug
    if not used_ids:
        raise InputError(f"{path}: no tasks; each needs an 'issue', a 'command', and a 'fix' or a 'bug'")


def check_keys(record: Record, valid_keys: Sequence[str]) -> None:
    unknown_keys = record.fields.keys() - set(valid_keys)
    if unknown_keys:
        raise record.error(unknown("key", min(unknown_keys), valid_keys))


def _read_bug(record: Record, bug_id: str) -> Bug:
    check_keys(record, _TASK_KEYS)
    bug_edits = read_replacements(record, "bug")
    fix = read_replacements(record, "fix")
    if not fix:
        # The default fix undoes the edits that introduced the bug.
        fix = [Replacement(edit.path, old=edit.new, new=edit.old) for edit in reversed(bug_edits)]
    issue = (record.text("issue") or "").strip()
    command = read_words(record, "command")
    for key, value in (("issue", issue), ("command", command), ("fix", fix)):
        if not value:
            raise record.error(f"task {bug_id!r} has no {key!r}")
    tests = read_files(record, "tests")
    cluster = record.text("cluster") or bug_id
    expect = read_expect(record)
    protect = read_words(record, "protect")
    commit, tests_from = _read_hash(record, "commit"), _read_hash(record, "tests_from")
    if tests_from and not commit:
        raise record.error(f"task {bug_id!r} has 'tests_from', so it needs the 'commit' that it starts at")
    pythonpath = read_words(record, "pythonpath")
    if invalid := [path for path in pythonpath if path != "." and not is_plain_path(workspace_path(path))]:
        raise record.error(f"pythonpath: {invalid[0]!r} is not a folder inside the corpus")
    return Bug(
        *(bug_id, issue, bug_edits, fix, tests, command, expect, protect, cluster),
        commit=commit,
        tests_from=tests_from,
        pythonpath=pythonpath,
        pytest=_read_pytest_rules(record, command),
    )


def _read_hash(record: Record, key: str) -> str | None:
    value = record.text(key)
    if value and not re.fullmatch(r"[0-9a-fA-F]{7,64}", value):
        raise record.error(f"{key!r} must be a commit's hash, since a branch or tag may move")
    return value or None


def _read_pytest_rules(record: Record, command: Sequence[str]) -> PytestRules | None:
    key = next((key for key in _PYTEST_KEYS if record.fields.get(key)), None)
    if key is None:
        return None
    if not is_pytest(command):
        raise record.error(f"{key!r} needs a command that runs pytest")
    min_passed = record.text("min_passed") or "0"
    if not re.fullmatch(r"[0-9]{1,9}", min_passed):
        raise record.error(f"'min_passed' must be a whole number, not {min_passed!r}")
    return PytestRules(read_words(record, "fail_to_pass"), read_words(record, "ignore"), int(min_passed))


def read_files(record: Record, key: str) -> dict[str, str]:
    texts = record.fields.get(key) or {}
    if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
        raise record.error(f"{key!r} must map paths to the text of each file")
    invalid_path = next((path for path in texts if not is_plain_path(workspace_path(path))), None)
    if invalid_path:
        raise record.error(f"{key}: {invalid_path!r} is not a path inside the corpus")
    return {workspace_path(path): text for path, text in texts.items()}


def read_expect(record: Record) -> str | None:
    pattern = record.text("expect")
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise record.error(f"'expect' is not a valid regular expression: {error}") from error
    return pattern


def read_words(record: Record, key: str) -> list[str]:
    """Reads a list of words, or a line that is split by shell quoting rules. No shell is run."""
    words = record.fields.get(key) or []
    if isinstance(words, str):
        if _SHELL_SYNTAX.search(_QUOTED.sub("", words)):
            raise record.error(
                f"{key!r} is not run by a shell, so &&, |, ; and > do not work; wrap it in sh -c '...'"
            )
        try:
            words = shlex.split(words)
        except ValueError as error:
            raise record.error(f"{key!r}: {error}") from error
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise record.error(f"{key!r} must be a list of words; quote any that starts with a brace")
    return words


def read_replacements(record: Record, key: str) -> list[Replacement]:
    value: Any = record.fields.get(key) or []
    entries = value if isinstance(value, list) else [value]
    if not all(_is_valid_replacement(entry) for entry in entries):
        raise record.error(f"each entry of {key!r} must have only the keys path, old and new, all as text")
    return [
        Replacement(workspace_path(entry["path"]), entry["old"] or "", entry["new"] or "")
        for entry in entries
    ]


def _is_valid_replacement(entry: object) -> bool:
    if not isinstance(entry, dict) or entry.keys() != {"path", "old", "new"} or not entry["path"]:
        return False
    return all(isinstance(value, str | None) for value in entry.values())

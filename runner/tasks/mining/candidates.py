"""Reads a history, and turns each commit that may be a bug fix into a task. It runs no code."""

import ast
import posixpath
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from runner.contract import Corpus, Document
from runner.corpora.collector import as_id
from runner.corpora.globs import Globs
from runner.corpora.languages import language_of
from runner.corpora.repository import Repository, git
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, one_line
from runner.execution.agent.tools import ToolError
from runner.io.digests import value_digest
from runner.io.text import clean
from runner.tasks.checking import protected_workspace
from runner.tasks.mining.issue_text import issue_text
from runner.tasks.mining.replacements import differing_spans, replacements_between, split_lines
from runner.tasks.swe_file import Bug
from runner.tasks.swe_setup import PreparedBug, changed_files, prepare_bug

# These override git settings of the user's that would change the output.
_LOG_FLAGS = ("-z", "--name-only", "--no-renames", "--relative", "--no-show-signature", "--encoding=UTF-8")
# A change to one of these is no part of a fix.
_NOT_CODE = Globs(
    [
        *("/doc/", "/docs/", "/example/", "/examples/", "/requirements/", "/.*", "*.md", "*.rst", "*.lock"),
        *("/CHANGE*", "/change*/", "/NEWS*", "/news*/", "/HISTORY*", "/README*", "/AUTHORS*", "*-lock.*"),
    ]
)
_WORD = re.compile(r"[^\W\d]\w*")
# A name that is declared, assigned, or given as a parameter.
_DEFINED = re.compile(
    r"\b(?:def|class|func|function|fn|struct|enum|type|interface|const|let|var)\s+([^\W\d]\w*)"
    r"|(?:^\s*|[(,.]\s*)([^\W\d]\w*)\s*(?::[^=\n]*)?=(?!=)",
    re.MULTILINE,
)
_ISSUE_NUMBER = re.compile(r"\b(?:clos|fix|resolv)\w*:? +(?:issue +)?#(\d+)", re.IGNORECASE)


class Dropped(Exception):
    """The commit gives no task. The message is the reason, by which commits are counted."""


@dataclass(frozen=True)
class LogEntry:
    id: str
    parents: Sequence[str]
    message: str
    paths: Sequence[str]

    @property
    def closed_issues(self) -> list[str]:
        return _ISSUE_NUMBER.findall(self.message)


@dataclass(frozen=True)
class CandidateFix:
    prepared: PreparedBug
    # The same for a cherry-pick, whose lines are at other places.
    digest: str
    # The Python packages that the fix changes.
    packages: Collection[str]


def read_history(repository: Repository) -> list[LogEntry]:
    """Returns the commits of every branch that was merged into the head, newest first."""
    arguments = ("log", "--date-order", "--format=%x1e%H%x00%P%x00%B", *_LOG_FLAGS, repository.head, "--")
    text = git(repository.path, *arguments).decode(errors="replace")
    entries = []
    for entry in re.split("\x1e(?=[0-9a-f]{40,64}\0)", text)[1:]:
        commit, parents, message, *names = entry.split("\0")
        paths = [as_id(name.removeprefix("\n")) for name in names if name.strip()]
        entries.append(LogEntry(commit, parents.split(), clean(message), paths))
    return entries


def build_candidate(
    entry: LogEntry, repository: Repository, command: Sequence[str], max_lines: int
) -> CandidateFix:
    if len(entry.parents) != 1:
        raise Dropped("is a merge" if entry.parents else "has no parent")
    bug = Bug(entry.id[:12], "", (), (), {}, command, None, (), entry.id[:12], entry.parents[0], entry.id)
    is_protected = protected_workspace(Snapshot(Corpus([])), [bug], ()).is_protected
    tests = [path for path in entry.paths if Document(path, "").is_test]
    paths = [path for path in entry.paths if not is_protected(path) and not _NOT_CODE.selects(path)]
    if not tests:
        raise Dropped("changes no test")
    if all(language_of(path) == "text" for path in paths):
        raise Dropped("changes no source code")
    if re.match(r"revert\b", entry.message, re.IGNORECASE):
        raise Dropped("is a revert")
    try:
        before, after = repository.snapshot_at(entry.parents[0]), repository.snapshot_at(entry.id)
        files = changed_files(before, after)
    except InputError as error:
        raise Dropped("cannot be read in full") from error

    versions = {path: (_text(before, path), _text(after, path)) for path in (*paths, *tests) if path in files}
    texts = {}
    for path in filter(versions.__contains__, paths):
        old, new = versions[path]
        if old is None or new is None or files[path] is None:
            raise Dropped("deletes or renames a file, or changes a binary one")
        if old != new:
            texts[path] = (old, new)
    if not texts:
        raise Dropped("changes no source code")
    removed, added = _changed_lines(texts.values())
    if len(removed) + len(added) > max_lines:
        raise Dropped(f"changes over {max_lines:,} lines of code")

    test_versions = [versions[path] for path in tests if path in versions]
    _, added_to_tests = _changed_lines([(old or "", new or "") for old, new in test_versions])
    issue = _write_issue(entry, before, texts, "".join(added), "".join(added_to_tests))
    fix = [edit for path, (old, new) in texts.items() for edit in replacements_between(path, old, new)]
    roots = {path: _import_root(path, after) for path in texts if language_of(path) == "python"}
    bug = replace(bug, issue=issue, fix=fix, pythonpath=python_path(after, roots.values()))
    try:
        prepared = prepare_bug(bug, before, after)
    except ToolError as error:
        raise Dropped("cannot be written as edits") from error
    packages = {
        posixpath.relpath(path, root).split("/")[0].removesuffix(".py") for path, root in roots.items()
    }
    digest = value_digest([sorted(map(one_line, removed)), sorted(map(one_line, added))])
    return CandidateFix(prepared, digest, packages)


def _text(snapshot: Snapshot, path: str) -> str | None:
    """Returns an empty text for a missing file, and None for a binary file or a link."""
    assert snapshot.tree
    if path in snapshot.corpus:
        return snapshot.corpus[path].text
    return snapshot.tree.files[path].text if path in snapshot.tree.files else ""


def _changed_lines(versions: Collection[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Returns the removed lines and the added ones."""
    removed: list[str] = []
    added: list[str] = []
    for old_text, new_text in versions:
        old, new = split_lines(old_text), split_lines(new_text)
        for start, end, new_start, new_end in differing_spans(old, new):
            removed += old[start:end]
            added += new[new_start:new_end]
    return removed, added


def _write_issue(
    entry: LogEntry, before: Snapshot, texts: Mapping[str, tuple[str, str]], added: str, added_to_tests: str
) -> str:
    """`texts` has each file of the fix, before and after it."""
    old_code = "\n".join(old for old, _ in texts.values())
    new_names = _new_names(added, before.corpus)
    needed = new_names & set(_WORD.findall(added_to_tests))
    # A new public name that the tests call is part of the request. Any other is part of the solution.
    hidden = {name for name in new_names if name.startswith("_") or name not in needed}
    hidden |= {name for name in _new_names(added_to_tests, before.corpus) if name.lower().startswith("test")}
    looks_like_code = [name for name in hidden if re.search(r"_|[a-z][A-Z]", name)]
    issue = issue_text(entry.message, entry.paths, looks_like_code, added, old_code)
    if issue is None:
        raise Dropped("has a message that says too little")
    needed |= _new_parameters(texts) & set(re.findall(r"\b(\w+)=(?!=)", added_to_tests))
    if needed - set(_WORD.findall(issue)):
        raise Dropped("has tests that need a new name which the issue does not give")
    return issue


def _new_names(code: str, corpus: Corpus) -> set[str]:
    """Returns the names that the code defines, and that are no word of the corpus."""
    names = {declared or assigned for declared, assigned in _DEFINED.findall(code)}
    for document in corpus:
        if any(name in document.text for name in names):
            names.difference_update(_WORD.findall(document.text))
    return names


def _new_parameters(texts: Mapping[str, tuple[str, str]]) -> set[str]:
    """Returns the parameters that Python functions gained. Their names may well be old words."""
    names = set()
    for path, (old_text, new_text) in texts.items():
        if language_of(path) == "python":
            old, new = _parameters(old_text), _parameters(new_text)
            old_functions = {function for function, _ in old}
            names |= {name for function, name in new - old if function in old_functions}
    return names


def _parameters(code: str) -> set[tuple[str, str]]:
    """Returns a function's name with each of its parameters."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return set()
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return {(node.name, arg.arg) for node in functions for arg in (*node.args.args, *node.args.kwonlyargs)}


def _import_root(path: str, snapshot: Snapshot) -> str:
    """Returns the folder that a Python file is imported from."""
    folders = path.split("/")[:-1]
    if "src" in folders:
        return "/".join(folders[: folders.index("src") + 1])
    for depth in range(len(folders)):
        if "/".join([*folders[: depth + 1], "__init__.py"]) in snapshot.corpus:
            return "/".join(folders[:depth]) or "."
    return "."


def python_path(snapshot: Snapshot, needed: Collection[str] = ()) -> list[str]:
    """Returns the folders that must come before any installed copy of the project's packages."""
    sources = [
        document.id
        for document in snapshot.corpus
        if document.language == "python" and not document.is_test and not _NOT_CODE.selects(document.id)
    ]
    roots = {_import_root(path, snapshot) for path in sources}
    usual = {root for root in roots if posixpath.basename(root) in (".", "src", "lib", "python")}
    # A `src` that is itself a package is imported from above, and its modules could shadow the library's.
    folders = {
        posixpath.dirname(root) or "." if f"{root}/__init__.py" in snapshot.corpus else root
        for root in {*usual, *needed}
    }
    return sorted(folders, reverse=True)

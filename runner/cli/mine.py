"""Make bug-fix tasks from a repository's history: commits whose tests fail before them and pass after.

The tests run in temporary checkouts, so the clone is never changed. After Ctrl-C, the same command resumes.

examples, which make the tasks and then check that each one's real fix passes:
  ctxbench mine ~/src/shop --test '~/src/shop/.venv/bin/python -m pytest' --out bugs.yaml run_code=true
  ctxbench task=swe task.path=bugs.yaml corpus=git corpus.url=~/src/shop arm=oracle run_code=true
"""

import argparse
import json
import logging
import os
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from runner.cli.main import Parser
from runner.cli.out_file import resolve_out_file, save
from runner.errors import InputError, one_line, seconds, unknown, whole_number
from runner.report.escaping import for_terminal

if TYPE_CHECKING:
    from runner.corpora.snapshot import Snapshot
    from runner.tasks.mining.miner import MiningResult

log = logging.getLogger(__name__)

_SWITCHES = ("run_code=true", "run_code=false", "force=true", "force=false")
_DEFAULT_TIMEOUT = 120
_SECONDS_BETWEEN_LINES = 15


def add_arguments(parser: Parser) -> None:
    parser.add_argument("clone", metavar="CLONE", help="a git repository, or a folder in one")
    parser.add_argument(
        "switches",
        nargs="*",
        metavar="key=value",
        help="run_code=true allows the tests to run; force=true forgets what earlier runs found",
    )
    parser.add_argument("--test", required=True, metavar="COMMAND", help="runs the tests; no shell runs it")
    parser.add_argument("--out", default="bugs.yaml", metavar="FILE", help="default: bugs.yaml")
    parser.add_argument("--max", type=int, metavar="N", help="stop at this many tasks, newest first")
    parser.add_argument("--rev", default="HEAD", help="the newest commit to read (default: HEAD)")
    parser.add_argument(
        "--max-lines", type=int, default=200, metavar="N", help="drop larger fixes (default: 200)"
    )
    parser.add_argument("--expect", metavar="PATTERN", help="a regular expression that a passing run prints")
    parser.add_argument("--python", metavar="PATH", help="what {python} stands for, as task.python")
    parser.add_argument("--prefix", metavar="WORDS", help="a container's command, as task.prefix")
    parser.add_argument(
        "--timeout",
        type=float,
        default=_DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"for one run of the tests (default: {_DEFAULT_TIMEOUT})",
    )
    parser.add_argument("--verbose", action="store_true", help="also list each dropped commit, and why")


def run(arguments: argparse.Namespace) -> int:
    from runner.io.records import Record
    from runner.tasks.checking import CheckRunner
    from runner.tasks.mining.miner import HistoryMiner
    from runner.tasks.mining.task_file import format_tasks
    from runner.tasks.swe_file import read_expect, read_words

    _check_settings(arguments)
    out = _out_file(arguments.out)
    command = read_words(Record("mine", {"--test": arguments.test}), "--test")
    if not command:
        raise InputError("--test is empty; give the command that runs the tests")
    expect = read_expect(Record("mine", {"expect": arguments.expect}))
    head = _load_head(arguments.clone, arguments.rev)
    if not arguments.prefix:
        command[0] = _locate(command[0], head)
        arguments.python = arguments.python and _locate(arguments.python, head)
    runner = CheckRunner.from_settings(arguments.prefix, arguments.python, arguments.timeout)
    miner = HistoryMiner(head, command, runner, arguments.max_lines, expect)
    if "force=true" in arguments.switches:
        miner.forget_progress()

    log.info("trying the test command on the newest commit")
    try:
        result = miner.mine(arguments.max, _progress())
    except KeyboardInterrupt:
        log.info("interrupted; run the same command again to resume, or add --max to keep what was found")
        return 130
    finally:
        if sys.stderr.isatty():
            sys.stderr.write("\r\x1b[K")
    _print_summary(result, arguments.verbose)
    if not result.bugs:
        log.info("no commit gave a task, so nothing was written")
        return 1
    # Oldest first, so that an arm's index has never seen a task's fix.
    save(out, format_tasks(result.bugs[::-1]).encode())
    print(for_terminal(f"Check them with: {_run_command(arguments)}"))
    return 0


def _check_settings(arguments: argparse.Namespace) -> None:
    for switch in arguments.switches:
        if switch not in _SWITCHES:
            raise InputError(unknown("setting", switch, _SWITCHES))
    if "run_code=true" not in arguments.switches or "run_code=false" in arguments.switches:
        raise InputError("mine runs the code of past commits with your rights; allow it with run_code=true")
    seconds("--timeout", arguments.timeout)
    whole_number("--max-lines", arguments.max_lines, 1)
    if arguments.max is not None:
        whole_number("--max", arguments.max, 1)


def _out_file(name: str) -> Path:
    from runner.io.text import read_text
    from runner.tasks.mining.task_file import HEADER

    path = resolve_out_file(name)
    if path.is_file() and path.stat().st_size and not read_text(path).startswith(HEADER):
        raise InputError(f"--out: {name} exists and was not written by mine; name another file")
    return path


def _load_head(clone: str, rev: str) -> "Snapshot":
    from runner.corpora.git import Git
    from runner.corpora.repository import git
    from runner.io.folders import existing_path

    path = existing_path("CLONE", clone)
    try:
        is_shallow = git(path, "rev-parse", "--is-shallow-repository").strip() == b"true"
    except (InputError, NotADirectoryError) as error:
        cause = one_line(error).removeprefix("corpus.url: ")
        raise InputError(f"{clone} is not a git repository that can be read ({cause})") from error
    if is_shallow:
        log.warning("%s is a shallow clone; git fetch --unshallow gets the rest of its history", clone)
    try:
        return Git(str(path), rev).load()
    except InputError as error:
        raise InputError(str(error).replace("corpus.rev", "--rev")) from error


def _locate(program: str, head: "Snapshot") -> str:
    """A checkout has only tracked files, so a program such as .venv/bin/python needs its full path."""
    assert head.tree and head.root
    program = os.path.expanduser(program)
    if "/" not in program or os.path.normpath(program) in head.tree.files:
        return program
    paths = [os.path.abspath(os.path.join(base, program)) for base in (".", head.root)]
    return next(filter(os.path.exists, paths), program)


def _progress() -> "Callable[[MiningResult], None]":
    shown_at = time.monotonic()

    def show(result: "MiningResult") -> None:
        nonlocal shown_at
        text = f"{result.read_count:,} of {result.commit_count:,} commits read, {len(result.bugs):,} tasks"
        if sys.stderr.isatty():
            print(text, end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
            shown_at = time.monotonic()
            log.info("%s", text)

    return show


def _print_summary(result: "MiningResult", lists_commits: bool) -> None:
    if lists_commits:
        for commit, reason in result.dropped.items():
            print(commit[:12], reason)
    cluster_count = len({bug.cluster for bug in result.bugs})
    print(
        f"{len(result.bugs):,} tasks in {cluster_count:,} clusters,"
        f" from {result.read_count:,} of {result.commit_count:,} commits."
    )
    if result.dropped:
        print("Dropped, because the commit:")
    for reason, count in result.reasons:
        print(f"{count:>7,}  {reason}")
    if result.flaky_tests:
        example = for_terminal(result.flaky_tests[0])
        print(f"Flaky tests, left out of every task: {len(result.flaky_tests):,}, such as {example}")
    if result.reused_count:
        print(f"The test results of {result.reused_count:,} commits were reused; force=true runs them again.")


def _run_command(arguments: argparse.Namespace) -> str:
    settings = {
        "task.path": arguments.out,
        "corpus": "git",
        "corpus.url": arguments.clone,
        "task.python": arguments.python,
        "task.prefix": arguments.prefix,
        "task.timeout": f"{arguments.timeout:g}" if arguments.timeout != _DEFAULT_TIMEOUT else None,
    }
    words = [f"{key}={_quoted(value)}" for key, value in settings.items() if value]
    return shlex.join(["ctxbench", "task=swe", *words, "arm=oracle", "run_code=true", "timeout.cell=null"])


def _quoted(value: str) -> str:
    return (
        value if shlex.quote(value) == value and "," not in value else json.dumps(value, ensure_ascii=False)
    )

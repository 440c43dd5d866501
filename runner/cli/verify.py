"""Check stored cells and runs against their hashes; for an artifact, also recompute its conclusions."""

import argparse
from pathlib import Path

from runner.cli.main import Parser
from runner.io.folders import existing_path, output_folder
from runner.report.escaping import for_terminal
from runner.store.sealed import Damaged


def declare(parser: Parser) -> None:
    parser.add_argument("path", nargs="?", help="an artifact, or an output folder (default: the current one)")


def run(arguments: argparse.Namespace) -> int:
    path = existing_path("verify", arguments.path) if arguments.path else output_folder()
    problems, checked = _artifact(path) if path.is_file() else _store(path)
    for problem in problems:
        print(f"FAILED {for_terminal(problem)}")
    if not problems:
        print(f"ok: {checked}")
    return 1 if problems else 0


def _store(folder: Path) -> tuple[list[str], str]:
    from runner.store.verify import verify_store

    found = verify_store(folder)
    return found.problems, f"every file in use matches its hash (cells: {found.cells}, runs: {found.runs})"


def _artifact(path: Path) -> tuple[list[str], str]:
    from runner.analysis.artifacts.verify import open_verified

    try:
        open_verified(path).close()
    except Damaged as error:
        return str(error).split("\n"), ""
    return [], "the hash matches, and the summary and verdicts follow from the rows"

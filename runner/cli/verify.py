"""Check that stored results have not been altered, and exit 1 if they have.

Each file is checked against its hash. For an artifact (a file from `export`), the summary and the verdicts
are also worked out again from its rows.

examples:
  ctxbench verify                   the output folder
  ctxbench verify result.json.gz    an artifact
"""

import argparse
from pathlib import Path

from runner.cli.main import Parser
from runner.io.folders import existing_path, output_folder
from runner.report.escaping import for_terminal
from runner.store.sealed import Damaged


def add_arguments(parser: Parser) -> None:
    parser.add_argument("path", nargs="?", help="an artifact, or an output folder (default: the current one)")


def run(arguments: argparse.Namespace) -> int:
    path = existing_path("verify", arguments.path) if arguments.path else output_folder()
    problems, success_message = _check_artifact(path) if path.is_file() else _check_store(path)
    for problem in problems:
        print(f"FAILED {for_terminal(problem)}")
    if not problems:
        print(f"ok: {success_message}")
    return 1 if problems else 0


def _check_store(folder: Path) -> tuple[list[str], str]:
    """Returns the problems, and the message to print if there are none."""
    from runner.store.verify import verify_store

    result = verify_store(folder)
    return result.problems, f"every file in use matches its hash (cells: {result.cells}, runs: {result.runs})"


def _check_artifact(path: Path) -> tuple[list[str], str]:
    from runner.analysis.artifacts.verify import verify_artifact

    try:
        notes = verify_artifact(path)
    except Damaged as error:
        return str(error).split("\n"), ""
    for note in notes:
        print(f"note: {for_terminal(note)}")
    return [], "the hash matches, and the summary and verdicts follow from the rows"

"""Check every stored cell and run against its hashes."""

import argparse

from runner.cli.main import Parser
from runner.folders import existing_path, output_folder
from runner.report.escaping import for_terminal


def declare(parser: Parser) -> None:
    parser.add_argument("path", nargs="?", help="an output folder (default: the current one)")


def run(arguments: argparse.Namespace) -> int:
    from runner.store.verify import verify_store

    found = verify_store(existing_path("verify", arguments.path) if arguments.path else output_folder())
    for problem in found.problems:
        print(f"FAILED {for_terminal(problem)}")
    if not found.problems:
        print(f"ok: {found.cells} cells and {found.runs} runs match their hashes")
    return 1 if found.problems else 0

"""Compare run B with run A, print the changes as Markdown, and exit 1 if B is worse.

Each is a run's id, `latest`, an artifact (a file from `export`), or an output folder (its latest run).

examples:
  ctxbench diff baseline.json.gz latest
  ctxbench diff before after --tolerance context_tokens=0.05    two folders; allow 5% more tokens
"""

import argparse
import sys

from runner.cli.main import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_argument("a", metavar="A", help="the reference")
    parser.add_argument("b", metavar="B", help="the run to check")
    parser.add_argument(
        "--tolerance",
        action="append",
        metavar="METRIC=N",
        help="repeatable; defaults: quality=0.005 context_tokens=0.02 errors=0. A bare number sets them all",
    )


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.artifacts.diff import compare
    from runner.analysis.artifacts.opening import open_results, require_single_run
    from runner.report.delta import delta_markdown

    first = open_results(require_single_run(arguments.a), verdicts=False)
    second = open_results(require_single_run(arguments.b), verdicts=False)
    with first, second:
        delta = compare(first, second, arguments.tolerance or [])
    sys.stdout.write(delta_markdown(delta))
    return 1 if delta.regressions else 0

"""Show a run: its question and verdicts, then the figures behind them."""

import argparse
import json
import sys

from runner.cli.main import Parser
from runner.cli.saving import destination, save
from runner.errors import whole_number

_BY_ENDING = {".html": "html", ".htm": "html", ".md": "markdown", ".json": "json"}


def declare(parser: Parser) -> None:
    parser.add_run()
    parser.add_format("terminal", "markdown", "html", "json")
    parser.add_argument("--out", metavar="FILE", help="its ending sets the default format")
    parser.add_argument(
        "--max-items", type=int, metavar="N", help="rescued, and hurt, items to open for each arm (25)"
    )


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.artifacts.opening import one_run, open_results
    from runner.report import text
    from runner.report.content import DEFAULT_MAX_ITEMS, read_report
    from runner.report.page import page

    path = destination(arguments.out) if arguments.out else None
    style = arguments.format or _BY_ENDING.get(path.suffix.lower() if path else "", "terminal")
    most = (
        DEFAULT_MAX_ITEMS
        if arguments.max_items is None
        else whole_number("--max-items", arguments.max_items, 0)
    )
    with open_results(one_run(arguments.run)) as connection:
        report = read_report(connection, max_items=most)
    if style == "html":
        content = page(report)
    elif style == "json":
        content = json.dumps(report.to_json(), indent=1) + "\n"
    else:
        content = text.full(report, text.MARKDOWN if style == "markdown" else text.TERMINAL)
    if path:
        save(path, content.encode())
    else:
        sys.stdout.write(content)
    return 0

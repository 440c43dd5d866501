"""Total the tokens and money in usage logs.

A file may be a ctxbench ledger (a cell's folder, or the output of `tap`), raw OpenAI or Anthropic replies,
or a log from Claude Code, Codex or pi. `input_tokens` is the uncached input.
"""

import argparse
import logging
import sys

from runner.cli.main import Parser
from runner.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--compare", action="store_true", help="show two files turn by turn")
    parser.add_argument("--prices", metavar="FILE", help="a YAML file or spec with your own `prices`")
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.bill_totals import file_totals, side_by_side, warn_of_gaps
    from runner.io.folders import existing_path
    from runner.io.text import storable
    from runner.launcher.spec_file import read_prices
    from runner.report.tables import format_rows
    from runner.trajectories.usage_logs import read_log

    if arguments.compare and len(arguments.files) != 2:
        raise InputError(f"--compare takes two files, not {len(arguments.files)}")
    prices = read_prices(existing_path("--prices", arguments.prices)) if arguments.prices else {}
    logs = [(storable(name), read_log(existing_path("bill", name))) for name in arguments.files]
    for name, usage_log in logs:
        warn_of_gaps(name, usage_log, prices)
    if arguments.compare:
        log.info("unpaired: a and b did different work, so a difference is not a saving and gets no verdict")
        rows = side_by_side(logs[0][1], logs[1][1], prices)
    else:
        rows = [file_totals(name, usage_log, prices) for name, usage_log in logs]
    values = [list(row.values()) for row in rows]
    sys.stdout.write(format_rows(list(rows[0]), values, arguments.format or "table"))
    return 0

"""Measure whether a way of giving an agent context costs less without losing what it needs.

python -m runner arm=graph corpus=django            one cell
python -m runner -m arm=grep,graph corpus=django    a sweep; the first arm is the baseline
python -m runner -m arm=grep,graph corpus=local corpus.path=~/src/mine
"""

import argparse
import logging
import sys

from runner.cli.main import COMMANDS, Parser
from runner.folders import output_folder

log = logging.getLogger(__name__)


def declare(parser: Parser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="an option or a setting")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over comma-separated values")
    parser.epilog = "commands:\n" + "\n".join(f"  {name:8}{about}" for name, about in COMMANDS.items())


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.database import connect, records
    from runner.cli.progress import shown_progress
    from runner.planning.grid import expand
    from runner.planning.options import find_options
    from runner.planning.overrides import parse_overrides
    from runner.planning.plan import plan
    from runner.report.terminal import sweep_table
    from runner.sweep import run_sweep

    options = find_options()
    cells = plan(expand([parse_overrides(arguments.overrides, arguments.multirun, options)], options))
    with shown_progress(len(cells)) as progress:
        record = run_sweep(cells, output_folder(), progress)
    with connect(record["run"]) as connection:
        sys.stdout.write(sweep_table(connection))
        failed = records(connection, "SELECT name FROM cells WHERE status IN ('failed', 'damaged')")
    log.info("run %s", record["run"])
    return 1 if failed else 0

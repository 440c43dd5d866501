"""Show the old runs and the cells that no kept run needs, and delete them if you agree."""

import argparse
import logging
import sys

from runner.cli.main import Parser
from runner.errors import InputError, whole_number
from runner.io.folders import output_folder
from runner.report.tables import format_rows
from runner.store.pruning import in_use, prune_candidates, remove

log = logging.getLogger(__name__)

_MOST_DAYS = 36_500


def declare(parser: Parser) -> None:
    parser.add_argument(
        "--keep", type=int, default=10, metavar="N", help="keep the newest N runs (default: 10)"
    )
    parser.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="and keep any newer than this"
    )
    parser.add_argument("--yes", action="store_true", help="delete without asking")
    parser.add_argument("--dry-run", action="store_true", help="only show what would be deleted")
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    outputs, keep = output_folder(), whole_number("--keep", arguments.keep, 0)
    if not 0 <= arguments.older_than <= _MOST_DAYS:
        raise InputError(f"--older-than must be from 0 to {_MOST_DAYS:,} days")
    if not any((outputs / name).is_dir() for name in ("cells", "runs")):
        raise InputError(f"nothing to prune: {outputs} holds no cells or runs")
    with in_use(outputs, is_alone=True):
        found = prune_candidates(outputs, keep, arguments.older_than)
        rows = [(each.kind, each.path.name, each.size, each.about) for each in found]
        sys.stdout.write(format_rows(("kind", "name", "bytes", "about"), rows, arguments.format or "table"))
        sys.stdout.flush()
        if not found:
            log.info("nothing to delete")
        elif not arguments.dry_run and (arguments.yes or _agrees()):
            remove(found, outputs)
            log.info("deleted these, and freed %s MB", f"{sum(row[2] for row in rows) / 1e6:,.1f}")
        else:
            log.info("nothing was deleted; --yes deletes these")
    return 0


def _agrees() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Delete these? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")

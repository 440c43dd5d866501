"""Free disk space: show the old runs and the results that only they use, and delete them if you agree.

examples:
  ctxbench prune --dry-run         show what would be deleted
  ctxbench prune --keep 3 --yes    keep the three newest runs, and do not ask
"""

import argparse
import logging
import sys

from runner.cli.main import Parser
from runner.errors import InputError, whole_number
from runner.io.folders import output_folder
from runner.report.tables import format_rows
from runner.store.pruning import lock_outputs, prune_candidates, remove

log = logging.getLogger(__name__)

_MAX_DAYS = 36_500


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--keep", type=int, default=10, metavar="N", help="keep the newest N runs (default: 10)"
    )
    parser.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="also keep runs newer than this"
    )
    parser.add_argument("--yes", action="store_true", help="delete without asking")
    parser.add_argument("--dry-run", action="store_true", help="only show what would be deleted")
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    outputs = output_folder()
    keep = whole_number("--keep", arguments.keep, 0)
    if not 0 <= arguments.older_than <= _MAX_DAYS:
        raise InputError(f"--older-than must be from 0 to {_MAX_DAYS:,} days, got {arguments.older_than:g}")
    if not any((outputs / name).is_dir() for name in ("cells", "runs")):
        raise InputError(f"nothing to prune: {outputs} contains no cells or runs")
    with lock_outputs(outputs, exclusive=True):
        candidates = prune_candidates(outputs, keep, arguments.older_than)
        rows = [(entry.kind, entry.path.name, entry.size, entry.about) for entry in candidates]
        sys.stdout.write(format_rows(("kind", "name", "bytes", "about"), rows, arguments.format or "table"))
        sys.stdout.flush()
        if not candidates:
            log.info("nothing to delete")
        elif not arguments.dry_run and (arguments.yes or _confirm()):
            remove(candidates, outputs)
            freed_bytes = sum(size for _, _, size, _ in rows)
            log.info("deleted these, and freed %s MB", f"{freed_bytes / 1e6:,.1f}")
        else:
            log.info("nothing was deleted; add --yes to delete these")
    return 0


def _confirm() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Delete these? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")

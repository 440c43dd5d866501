"""Total the tokens and money in agents' logs, providers' replies or ctxbench's own ledgers.

A request that is in several files counts once. `input_tokens` is the uncached input. With no PATH, it reads
the folders where Claude Code, Codex, pi, Gemini CLI and OpenCode keep their logs.

examples:
  ctxbench bill ~/.claude/projects --by model
  ctxbench bill --compare before.jsonl after.jsonl
"""

import argparse
import logging
import sys
from typing import TYPE_CHECKING

from runner.cli.log_arguments import add_log_arguments, own_prices, reader_files
from runner.cli.main import Parser
from runner.errors import InputError
from runner.io.folders import existing_path

if TYPE_CHECKING:
    from runner.analysis.bill_totals import Row
    from runner.trajectories.log_set import LogSet
    from runner.trajectories.pricing import Prices

log = logging.getLogger(__name__)

_GROUPINGS = ("file", "day", "model", "project", "agent")


def add_arguments(parser: Parser) -> None:
    parser.add_argument("files", nargs="*", metavar="PATH", help="a log, or a folder of them")
    parser.add_argument("--by", choices=_GROUPINGS, help="what a row is (default: file)")
    parser.add_argument("--compare", action="store_true", help="show two logs turn by turn")
    add_log_arguments(parser)
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    from runner.report.tables import format_rows

    rows = _comparison(arguments) if arguments.compare else _totals(arguments)
    values = [list(row.values()) for row in rows]
    sys.stdout.write(format_rows(list(rows[0]), values, arguments.format or "table"))
    return 0


def _totals(arguments: argparse.Namespace) -> list["Row"]:
    from runner.analysis.bill_totals import Bill
    from runner.cli.file_progress import file_progress
    from runner.trajectories.log_set import read_log_set, usual_paths

    prices = own_prices(arguments)
    readers = reader_files(arguments)
    paths = [(name, existing_path("bill", name)) for name in arguments.files] or usual_paths(readers)
    log_set = read_log_set(paths, readers, file_progress("reading"))
    bill = Bill(log_set, prices, arguments.by or "file")
    bill.warn_of_gaps(paths[0][0] if len(paths) == 1 else "these logs")
    total = bill.total()
    if total["cost_usd"] is None:
        _suggest_prices(log_set, prices)
    for note in log_set.notes():
        log.info("%s", note)
    rows = bill.rows()
    if len(rows) == 1:
        return rows
    if not rows or arguments.format in (None, "table", "markdown"):
        return [*rows, total]
    # A script adds the rows up, so a row with the total would be counted twice.
    cost = "an unknown cost" if total["cost_usd"] is None else f"${total['cost_usd']:,.4f}"
    log.info("total: %s requests, %s", f"{total['requests']:,}", cost)
    return rows


def _suggest_prices(log_set: "LogSet", prices: "Prices") -> None:
    from runner.cli.price_hints import suggest_priced_models
    from runner.trajectories.pricing import model_name, request_cost

    requests = (request for trajectory in log_set.trajectories for request in trajectory.own_requests)
    unpriced = (request for request in requests if request.usage and request_cost(request, prices) is None)
    suggest_priced_models(map(model_name, unpriced), prices)


def _comparison(arguments: argparse.Namespace) -> list["Row"]:
    from runner.analysis.bill_comparison import side_by_side
    from runner.analysis.bill_totals import Bill
    from runner.trajectories.log_set import read_log_set

    if len(arguments.files) != 2:
        raise InputError(f"--compare takes two files, not {len(arguments.files)}")
    if arguments.by:
        raise InputError("--compare has a row for each turn, so it does not go with --by")
    prices = own_prices(arguments)
    sides = []
    for name in arguments.files:
        log_set = read_log_set([(name, existing_path("bill", name))], reader_files(arguments))
        Bill(log_set, prices, "file").warn_of_gaps(name)
        _suggest_prices(log_set, prices)
        sides.append([request for trajectory in log_set.trajectories for request in trajectory.own_requests])
    log.info("unpaired: a and b did different work, so a difference is not a saving and gets no verdict")
    return side_by_side(sides[0], sides[1], prices)

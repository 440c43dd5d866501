"""Query the views: results, cells, summary, verdicts, requests, bill, and more."""

import argparse
import re
import sys

from runner.cli.main import Parser

_MAY_NEED_VERDICTS = re.compile(r"verdict|rescues|show|information_schema|duckdb_", re.IGNORECASE)


def declare(parser: Parser) -> None:
    parser.add_argument("query", help="DuckDB SQL, or - to read it from standard input")
    parser.add_argument(
        "--run",
        metavar="ID",
        help="a run's id or either end of it, all, or an artifact (default: the latest)",
    )
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    from runner.artifacts.opening import open_results
    from runner.reading.text import decode, storable
    from runner.report.tables import format_rows
    from runner.store.duck import query

    sql = decode(sys.stdin.buffer.read()) or "" if arguments.query == "-" else storable(arguments.query)
    # The gate is run only for a query that could reach its view.
    with open_results(arguments.run, verdicts=bool(_MAY_NEED_VERDICTS.search(sql))) as connection:
        names, rows = query(connection, sql)
    sys.stdout.write(format_rows(names, rows, arguments.format or "table"))
    return 0

"""Query the views: results, cells, summary and contexts."""

import argparse
import sys

from runner.cli.main import Parser


def declare(parser: Parser) -> None:
    parser.add_argument("query", help="DuckDB SQL, or - to read it from standard input")
    parser.add_argument(
        "--run", metavar="ID", help="a run's id or either end of it, or all (default: the latest)"
    )
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.database import connect, query
    from runner.reading.text import decode, storable
    from runner.report.tables import format_rows

    sql = decode(sys.stdin.buffer.read()) or "" if arguments.query == "-" else storable(arguments.query)
    with connect(arguments.run) as connection:
        names, rows = query(connection, sql)
    sys.stdout.write(format_rows(names, rows, arguments.format or "table"))
    return 0

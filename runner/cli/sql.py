"""Query the views: results, cells, summary, verdicts, requests, bill, and more."""

import argparse
import re
import sys

from runner.cli.main import Parser
from runner.errors import InputError

_READS_ANY_VIEW = re.compile(
    r"show|describe|pragma|export|information_schema|duckdb_|sqlite_|pg_", re.IGNORECASE
)


def declare(parser: Parser) -> None:
    parser.add_argument("query", help="DuckDB SQL, or - to read it from standard input")
    parser.add_argument(
        "--run",
        metavar="ID",
        help="a run's id or either end of it, all, or an artifact (default: the latest)",
    )
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.artifacts.opening import open_results
    from runner.io.duck import interruptible_query
    from runner.io.text import decode, storable
    from runner.report.tables import format_rows

    sql = decode(sys.stdin.buffer.read()) or "" if arguments.query == "-" else storable(arguments.query)
    words = None if _READS_ANY_VIEW.search(sql) else set(re.findall(r"\w+", sql.lower()))
    # The gate is run only for a query that could reach its view.
    needs_gate = words is None or bool(re.search("verdict|rescues", sql, re.IGNORECASE))
    with open_results(arguments.run, needs_gate, words) as connection:
        try:
            names, rows = interruptible_query(connection, sql)
        except InputError as error:
            if words is None or "Catalog Error" not in str(error):
                raise
            # Only with every view there can DuckDB suggest the nearest.
            with open_results(arguments.run) as whole:
                names, rows = interruptible_query(whole, sql)
    sys.stdout.write(format_rows(names, rows, arguments.format or "table"))
    return 0

"""Query the stored results with SQL.

The main views are `summary` (a row for each arm), `verdicts` (each comparison) and `results` (each item).

examples:
  ctxbench sql "SELECT name, verdict, saving FROM verdicts"
  ctxbench sql "SELECT * FROM results" --format csv
  ctxbench sql "SHOW TABLES"    list every view
"""

import argparse
import re
import sys

from runner.cli.main import Parser
from runner.errors import InputError

# Statements that may read the catalog, and so need every view to exist.
_READS_ANY_VIEW = re.compile(
    r"show|describe|pragma|export|information_schema|duckdb_|sqlite_|pg_", re.IGNORECASE
)


def add_arguments(parser: Parser) -> None:
    parser.add_argument("query", help="DuckDB SQL, or - to read it from standard input")
    parser.add_argument(
        "--run",
        metavar="ID",
        help="a run's id, its start or end, `all`, an artifact or an output folder (default: the latest)",
    )
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.artifacts.opening import open_results
    from runner.io.duck import interruptible_query
    from runner.report.tables import format_rows

    sql = _read_query(arguments.query)
    # Any word in the query may name a view. None means that every view is needed.
    wanted_views = None if _READS_ANY_VIEW.search(sql) else set(re.findall(r"\w+", sql.lower()))
    # Run the gate only if the query could read a view that depends on it.
    needs_gate = wanted_views is None or bool(
        re.search("verdict|rescues|arm_costs|forecast|replays", sql, re.IGNORECASE)
    )
    with open_results(arguments.run, needs_gate, wanted_views) as connection:
        try:
            names, rows = interruptible_query(connection, sql)
        except InputError as error:
            if wanted_views is None or "Catalog Error" not in str(error):
                raise
            # Retry with every view, so that DuckDB's error can suggest the nearest name.
            with open_results(arguments.run) as full_connection:
                names, rows = interruptible_query(full_connection, sql)
    sys.stdout.write(format_rows(names, rows, arguments.format or "table"))
    return 0


def _read_query(argument: str) -> str:
    from runner.io.text import decode, storable

    if argument == "-":
        return decode(sys.stdin.buffer.read()) or ""
    return storable(argument)

"""Give a verdict on real runs that were made elsewhere: do they cost less, and still succeed?

Name a folder or a table for each arm, the baseline first; or one table, with --arm and --baseline.
A folder is a Harbor job, or holds agents' logs with SWE-bench's report or a CSV of outcomes.
A table (CSV, JSON or Parquet) has a row for each run.

examples:
  ctxbench compare jobs/plain jobs/with-rtk --tool 'rtk *'
  ctxbench compare runs.csv --arm strategy --baseline raw --out compare.html
"""

import argparse
import logging
import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from runner.cli.log_arguments import add_log_arguments, own_prices, reader_files
from runner.cli.main import Parser
from runner.cli.out_file import resolve_out_file
from runner.errors import InputError
from runner.io.folders import existing_path, output_folder
from runner.io.text import storable

if TYPE_CHECKING:
    from runner.trajectories.outcomes.runs import ArmGroup
    from runner.trajectories.pricing import Prices

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    def add_list(flag: str, metavar: str, about: str) -> None:
        parser.add_argument(
            flag, metavar=metavar, action="append", default=[], help=f"{about}; may be repeated"
        )

    parser.add_argument("paths", nargs="+", metavar="PATH", help="BASELINE CANDIDATE..., or one TABLE")
    parser.add_argument("--arm", metavar="COLUMN", help="the column that names each row's arm")
    parser.add_argument("--baseline", metavar="VALUE", help="the arm that the others are compared with")
    parser.add_argument("--item", metavar="COLUMN", help="the task (default: instance_id, task, ...)")
    add_list("--cost", "COLUMN", "dollars, added up (default: cost, cost_usd, ...)")
    parser.add_argument(
        "--success", metavar="COLUMN", help="the outcome (default: resolved, ...), or a Harbor reward's name"
    )
    parser.add_argument("--steps", metavar="COLUMN", help="the steps (default: steps, turns, ...)")
    add_list("--where", "COLUMN=GLOB", "keep only these rows")
    add_list("--group", "COLUMN", "judge each value, such as each model, as a question of its own")
    add_list("--repeat", "COLUMN", "rows that differ in this are repeats, to be averaged")
    add_list("--outcomes", "FILE", "a report or table of outcomes, for each folder in turn")
    add_list("--tool", "GLOB", "the tool under test: a tool's name or a shell command")
    parser.add_argument(
        "--ignore-unpaired", action="store_true", help="the candidates were meant to run only some tasks"
    )
    parser.add_argument("--spec", metavar="FILE", help="take the rules, `require` and prices from a spec")
    parser.add_look("default: 1")
    parser.add_argument("--out", metavar="FILE", help="also write the report: .html, .md or .json")
    add_log_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.database import connect
    from runner.cli.report import write_report
    from runner.launcher.compare import CompareSettings, run_compare
    from runner.launcher.spec_file import read_rules_file
    from runner.report.content import read_report
    from runner.report.layout import build_document
    from runner.report.text import render_brief

    out_path = resolve_out_file(arguments.out) if arguments.out else None
    spec = read_rules_file(arguments.spec) if arguments.spec else None
    settings = CompareSettings(
        prices=(spec.value.get("prices", {}) if spec else {}) | own_prices(arguments),
        spec=spec,
        look=arguments.look,
        tools=arguments.tool,
        ignore_unpaired=arguments.ignore_unpaired,
    )
    stored = run_compare(_read_groups(arguments, settings.prices), settings, output_folder())
    with connect(stored.run) as connection:
        report = read_report(connection, details=False)
    sys.stdout.write(render_brief(build_document(report, details=False)))
    if out_path:
        write_report(build_document(report), report.to_json(), out_path, default_style="html")
        log.info("run %s", stored.run)
    else:
        log.info("run %s; for the full report: ctxbench report --out report.html", stored.run)

    verdicts = {verdict.point: verdict for verdict in report.verdicts}
    unmet = [wanted for wanted in stored.require if verdicts[wanted.point].verdict not in wanted.verdicts]
    for wanted in unmet:
        actual = verdicts[wanted.point]
        log.error(
            "required: %s must be %s, and is %s", actual.name, " or ".join(wanted.verdicts), actual.verdict
        )
    return 1 if unmet else 0


def _read_groups(arguments: argparse.Namespace, prices: "Prices") -> list["ArmGroup"]:
    from runner.cli.file_progress import file_progress
    from runner.trajectories.outcomes.columns import NamedColumns
    from runner.trajectories.outcomes.folder import ArmPath, ArmReader
    from runner.trajectories.outcomes.logged_runs import LogSettings
    from runner.trajectories.outcomes.runs import ArmGroup
    from runner.trajectories.outcomes.table import RowChoice, read_groups
    from runner.trajectories.spending.rows import AuditSettings

    paths = [existing_path("compare", name) for name in arguments.paths]
    named = NamedColumns(arguments.item, arguments.cost, arguments.success, arguments.steps)
    choice = RowChoice(arguments.where, arguments.group, arguments.repeat)
    if len(paths) == 1:
        if paths[0].is_dir():
            raise InputError(f"{paths[0]}: name the baseline's folder, and then at least one candidate's")
        if not arguments.arm or arguments.baseline is None:
            raise InputError("one table needs --arm COLUMN and --baseline VALUE; or name a path for each arm")
        if arguments.outcomes:
            raise InputError("--outcomes is for folders of logs; a table has its outcomes in a column")
        return read_groups(paths[0], arguments.arm, arguments.baseline, named, choice)

    if arguments.arm or arguments.baseline or arguments.group:
        raise InputError("--arm, --baseline and --group are for one table; of several paths, each is an arm")
    if (arguments.where or arguments.cost) and any(path.is_dir() for path in paths):
        raise InputError("--where and --cost are for tables, and do not apply to a folder")
    outcomes = [existing_path("--outcomes", name) for name in arguments.outcomes]
    if outcomes and len(outcomes) != len(paths):
        raise InputError(f"give --outcomes once for each of the {len(paths)} arms, in the same order")
    settings = LogSettings(AuditSettings(prices, tuple(reader_files(arguments))), arguments.tool)
    reader = ArmReader(named, choice, settings, file_progress("reading"))
    baseline, *candidates = (
        reader.read(ArmPath(name, paths[number], outcomes[number] if outcomes else None))
        for number, name in enumerate(arm_names([str(path) for path in paths]))
    )
    return [ArmGroup(baseline, candidates)]


def arm_names(paths: Sequence[str]) -> list[str]:
    """Names each arm by the shortest end of its path that tells it from the others."""
    all_parts = [
        (os.path.splitext(path)[0] if os.path.isfile(path) else path).split(os.sep)
        for path in map(os.path.abspath, paths)
    ]
    distinct = len(set(map(tuple, all_parts)))
    length = 1
    while len({tuple(parts[-length:]) for parts in all_parts}) < distinct:
        length += 1
    seen: Counter[str] = Counter()
    names = []
    for parts in all_parts:
        name = storable("/".join(parts[-length:]))
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names

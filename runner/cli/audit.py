"""Say where the money in your agents' logs goes, and the most that any tool could save.

Nothing leaves this machine, and no message or tool result is stored. With no PATH, it reads the folders
where Claude Code, Codex, pi, Gemini CLI and OpenCode keep their logs.

examples:
  ctxbench audit --out audit.html    read your own logs, and write a web page too
  ctxbench audit --example           download public logs, and read those
"""

import argparse
import logging
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from runner.cli.log_arguments import add_log_arguments, own_prices, reader_files
from runner.cli.main import Parser
from runner.cli.out_file import resolve_out_file
from runner.errors import InputError
from runner.io.folders import existing_path, output_folder

if TYPE_CHECKING:
    from runner.launcher.audit import AuditInput

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a log, or a folder of them")
    parser.add_argument("--out", metavar="FILE", help="also write the report: .html, .md or .json")
    parser.add_argument("--example", action="store_true", help="audit public runs of mini-swe-agent (61 MB)")
    parser.add_argument(
        "--rules",
        metavar="FILE",
        action="append",
        default=[],
        help="your own rules for the kinds of tool calls",
    )
    add_log_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.database import connect
    from runner.cli.file_progress import file_progress
    from runner.cli.price_hints import suggest_priced_models
    from runner.cli.report import write_report
    from runner.launcher.audit import run_audit
    from runner.report.audit.content import read_audit
    from runner.report.audit.layout import build_audit_page
    from runner.report.text import render_brief
    from runner.trajectories.spending.rows import AuditSettings

    if arguments.example and arguments.paths:
        raise InputError("--example audits public logs, so it does not go with a PATH")
    out_path = resolve_out_file(arguments.out) if arguments.out else None
    rule_files = tuple(existing_path("--rules", name).absolute() for name in arguments.rules)
    settings = AuditSettings(own_prices(arguments), tuple(reader_files(arguments)), rule_files)
    logs = _example() if arguments.example else _own_logs(arguments)
    audit_run = run_audit(logs, settings, output_folder(), file_progress)
    with connect(audit_run.run, verdicts=False) as connection:
        audit = replace(read_audit(connection), reader_files=arguments.reader)
    suggest_priced_models((row["name"] for row in audit.models if row["without_price"]), settings.prices)
    page = build_audit_page(audit)
    sys.stdout.write(render_brief(page))
    if out_path:
        write_report(page, audit.to_json(), out_path, default_style="html")
        log.info("run %s; the report holds paths and commands, which `export` leaves out", audit_run.run)
    else:
        log.info("run %s; for the page: ctxbench report --out audit.html", audit_run.run)
    return 0


def _own_logs(arguments: argparse.Namespace) -> "AuditInput":
    from runner.launcher.audit import AuditInput
    from runner.trajectories.log_set import usual_paths

    if arguments.paths:
        return AuditInput([(name, existing_path("audit", name)) for name in arguments.paths])
    return AuditInput(usual_paths(reader_files(arguments), "name a file or folder, or try: audit --example"))


def _example() -> "AuditInput":
    from runner.cli.file_progress import file_progress
    from runner.io.folders import cache_folder
    from runner.launcher.audit import AuditInput
    from runner.trajectories.example import fetch_public_runs, generate_runs

    # They stay in the cache, so that the commands that the audit suggests can be run on them.
    folder = cache_folder() / "examples" / "mini_swe_agent"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fetch_public_runs(folder, file_progress("downloading"))
    except InputError as error:
        log.warning("%s; so this audits generated logs, which no real agent wrote", error)
        folder = folder.with_name("generated")
        folder.mkdir(exist_ok=True)
        generate_runs(folder)
        return AuditInput([(str(folder), folder)], "Where does the money go in generated example logs?", True)
    return AuditInput([(str(folder), folder)], "Where does the money go in public runs of mini-swe-agent?")

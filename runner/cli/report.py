"""Show a run: its answer and verdicts, then the figures behind them.

examples:
  ctxbench report                      the latest run, in the terminal
  ctxbench report --out report.html    as a web page with charts
  ctxbench report --run result.json.gz --format markdown
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.cli.main import Parser
from runner.cli.out_file import resolve_out_file, save
from runner.errors import whole_number

if TYPE_CHECKING:
    from runner.report.document import Page

_FORMAT_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".json": "json", ".txt": "terminal"}


def add_arguments(parser: Parser) -> None:
    parser.add_run()
    parser.add_format("terminal", "markdown", "html", "json")
    parser.add_argument("--out", metavar="FILE", help="its extension sets the default format")
    parser.add_argument(
        "--max-items",
        type=int,
        metavar="N",
        help="how many rescued items, and how many hurt items, to show for each arm (default: 25)",
    )


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.artifacts.opening import open_results, require_single_run
    from runner.analysis.database import only_run
    from runner.report.audit.content import read_audit
    from runner.report.audit.layout import build_audit_page
    from runner.report.content import DEFAULT_MAX_ITEMS, read_report
    from runner.report.layout import build_document

    path = resolve_out_file(arguments.out) if arguments.out else None
    max_items = DEFAULT_MAX_ITEMS
    if arguments.max_items is not None:
        max_items = whole_number("--max-items", arguments.max_items, 0)
    with open_results(require_single_run(arguments.run)) as connection:
        if only_run(connection).is_audit:
            audit = read_audit(connection)
            write_report(build_audit_page(audit), audit.to_json(), path, arguments.format)
        else:
            report = read_report(connection, max_items=max_items)
            write_report(build_document(report), report.to_json(), path, arguments.format)
    return 0


def write_report(
    page: "Page",
    data: dict[str, Any],
    path: Path | None,
    style: str | None = None,
    default_style: str = "terminal",
) -> None:
    """`data` is what the JSON format holds beside the page's answer."""
    from runner.report import text

    style = style or _FORMAT_BY_SUFFIX.get(path.suffix.lower() if path else "", default_style)
    if style == "html":
        # Matplotlib is slow to import, and only the page needs it.
        from runner.report.page import render_page

        content = render_page(page)
    elif style == "json":
        opening = {"answer": page.answer, "cautions": page.cautions, "basis": list(page.basis)}
        content = json.dumps(data | opening, indent=1) + "\n"
    else:
        content = text.render_full(page, text.MARKDOWN if style == "markdown" else text.TERMINAL)
    if path:
        save(path, content.encode())
    else:
        sys.stdout.write(content)

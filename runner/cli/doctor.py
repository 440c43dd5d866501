"""Try an arm on a few questions, and show each call beside its reply and the hits read from it.

python -m runner doctor                                   which outside tools are installed
python -m runner doctor arm=ripgrep corpus=flask
python -m runner doctor --server "my-server --stdio"      lists its tools, and prints a starter YAML
"""

import argparse
import logging
import os
import shlex
import sys
from typing import TYPE_CHECKING, Any

from runner.cli.main import Parser
from runner.errors import InputError

if TYPE_CHECKING:
    from runner.execution.cell import Cell
    from runner.launcher.options import Options

log = logging.getLogger(__name__)

_NEW = "new_server"
_DEFAULTS = {"limit": "3", "tokenizer": "chars4"}


def declare(parser: Parser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="as for one cell")
    parser.add_argument("--server", metavar="COMMAND", help="a new MCP server's command line")
    parser.add_argument("--url", help="a new MCP server's streamable HTTP address")
    parser.add_argument("--full", action="store_true", help="show whole replies")


def run(arguments: argparse.Namespace) -> int:
    from runner.contract import Unavailable
    from runner.errors import CellFailed
    from runner.execution.agent.agent_task import agent_task_of
    from runner.launcher.options import add_tool, find_options

    options, overrides = find_options(), list(arguments.overrides)
    if server := _server(arguments):
        add_tool(options, _NEW, {"server": server})
        overrides.append(f"arm={_NEW}")
    elif not overrides:
        return _list_tools(options)
    given = {override.partition("=")[0] for override in overrides}
    cell = _plan([*overrides, *(f"{k}={v}" for k, v in _DEFAULTS.items() if k not in given)], options)
    try:
        if cell.unavailable or cell.not_applicable:
            raise CellFailed(cell.unavailable or cell.not_applicable)
        if agent_task_of(cell.dataset):
            raise InputError(
                "doctor tries a retriever; to see a conversation, run it with limit=1 and query `messages`"
            )
        return _examine(cell, tries_everything="task" not in given, is_full=arguments.full)
    except (CellFailed, Unavailable) as error:
        log.error("error: %s: %s", cell.point.choices["arm"], error)
        return 1


def _server(arguments: argparse.Namespace) -> dict[str, Any]:
    try:
        words = shlex.split(arguments.server or "")
    except ValueError as error:
        raise InputError(f"--server: {error}") from error
    # The server starts in a copy of the corpus, where a path from here would mean nothing.
    is_local = [
        os.path.exists(w) and not os.path.isabs(w) and w != "." and (n or "/" in w)
        for n, w in enumerate(words)
    ]
    command = [
        f"{{here}}/{os.path.normpath(w)}" if local else w for w, local in zip(words, is_local, strict=True)
    ]
    return {name: value for name, value in {"command": command, "url": arguments.url}.items() if value}


def _plan(overrides: list[str], options: "Options") -> "Cell":
    from runner.launcher.experiment import Experiment
    from runner.launcher.overrides import parse_overrides
    from runner.launcher.sweep import plan_sweep

    return plan_sweep(Experiment([parse_overrides(overrides, False, options)]), options).cells[0]


def _examine(cell: "Cell", tries_everything: bool, is_full: bool) -> int:
    from runner.launcher.doctor import doctor_results, started_arm
    from runner.report.doctor import show_probe, summary
    from runner.report.escaping import for_terminal

    config = cell.config["retriever"]
    with started_arm(cell) as arm:
        if "server" in config and not config.get("capabilities"):
            print("\n".join(map(for_terminal, arm.starter().rstrip().split("\n"))))
            log.info("save this as conf/arm/NAME.yaml, then run: python -m runner doctor arm=NAME")
            return 0
        statuses = []
        for probe in doctor_results(cell, arm, tries_everything):
            show_probe(probe, is_full)
            statuses.append(probe.reply.status)
        arm.close()
        print("\n".join(map(for_terminal, summary(cell, arm))))
    return int(not set(statuses) <= {"ok", "empty", "unsupported"})


def _list_tools(options: "Options") -> int:
    from runner.launcher.grid import expand
    from runner.launcher.options import is_outside
    from runner.launcher.overrides import parse_overrides
    from runner.launcher.preflight import check_adapter_settings
    from runner.report.tables import format_rows

    names = [name for name, option in options["retriever"].items() if is_outside(option.body)]
    points = expand([parse_overrides([f"retriever={','.join(names)}"], True, options)], options)
    tools, rows = check_adapter_settings(points), []
    for point in points:
        found = tools[repr(point.config["retriever"])]
        state = (
            ("unavailable", None, None, found)
            if isinstance(found, str)
            else ("found", found.version, found.pinned, "")
        )
        rows.append((point.choices["retriever"], *(value or "" for value in state)))
    sys.stdout.write(format_rows(("arm", "status", "version", "pinned", "reason"), rows, "table"))
    return 0

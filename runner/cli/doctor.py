"""Try an arm on a few questions, and show each call, its reply and the places found in the reply.

examples:
  ctxbench doctor                                 list which external tools are installed
  ctxbench doctor arm=ripgrep corpus=flask        try one arm
  ctxbench doctor --server "my-server --stdio"    try an MCP server's tools, and print a YAML file for it
  ctxbench doctor --server my-server --env TELEMETRY=off --env MY_API_KEY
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

_NEW_SERVER_ARM = "new_server"
_DEFAULTS = {"limit": "3", "tokenizer": "chars4"}


def add_arguments(parser: Parser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="the same settings as for one cell")
    parser.add_argument("--server", metavar="COMMAND", help="a new MCP server's command line")
    parser.add_argument("--url", help="a new MCP server's streamable HTTP address")
    parser.add_argument(
        "--env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="a variable to set for --server or, without a value, one of yours to hand on; may be repeated",
    )
    parser.add_argument("--full", action="store_true", help="show replies without truncating them")


def run(arguments: argparse.Namespace) -> int:
    from runner.contract import Unavailable
    from runner.errors import CellFailed
    from runner.execution.agent.agent_task import agent_task_of
    from runner.launcher.options import add_tool, find_options

    options = find_options()
    overrides = list(arguments.overrides)
    if arguments.env and not arguments.server:
        raise InputError("--env is for --server; for an arm, write +retriever.env.NAME=VALUE")
    if server := _server_settings(arguments):
        add_tool(options, _NEW_SERVER_ARM, {**_environment_settings(arguments.env), "server": server})
        overrides.append(f"arm={_NEW_SERVER_ARM}")
    elif not overrides:
        return _list_tools(options)
    overridden = {override.partition("=")[0] for override in overrides}
    overrides += [f"{key}={value}" for key, value in _DEFAULTS.items() if key not in overridden]
    cell = _plan_cell(overrides, options)
    try:
        if cell.unavailable or cell.not_applicable:
            raise CellFailed(cell.unavailable or cell.not_applicable)
        if agent_task_of(cell.dataset):
            raise InputError(
                "doctor tries a retriever, but this task is a conversation;"
                " to see one, run it with limit=1 and query the `messages` view"
            )
        return _try_arm(cell, try_all_capabilities="task" not in overridden, is_full=arguments.full)
    except (CellFailed, Unavailable) as error:
        log.error("error: %s: %s", cell.point.choices["arm"], error)
        return 1


def _server_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    try:
        words = shlex.split(arguments.server or "")
    except ValueError as error:
        raise InputError(f"--server: {error}") from error
    command = []
    for position, word in enumerate(words):
        # The server starts in a copy of the corpus, so relative paths have to be anchored to this folder.
        if _is_relative_path(word, is_program=position == 0):
            command.append(f"{{here}}/{os.path.normpath(word)}")
        else:
            command.append(word)
    settings = {"command": command, "url": arguments.url}
    return {name: value for name, value in settings.items() if value}


def _environment_settings(variables: list[str]) -> dict[str, Any]:
    from runner.io.masking import is_secret, is_secret_variable

    values = {}
    passed = []
    for variable in variables:
        name, has_value, value = variable.partition("=")
        if not name.isidentifier():
            raise InputError("--env takes NAME=VALUE, or the NAME of one of your variables")
        if not has_value and name not in os.environ:
            raise InputError(f"--env {name}: you have no such variable; set it, or write {name}=VALUE")
        if has_value and not (is_secret(name, value) or is_secret_variable(name, value)):
            values[name] = value
            continue
        # A secret is handed on by name, so that it is not printed in the starter file.
        if has_value:
            os.environ[name] = value
            log.info(
                "%s looks like a secret, so the file only names it; export it before using the arm", name
            )
        passed.append(name)
    settings = {"env": values, "pass_env": passed}
    return {name: value for name, value in settings.items() if value}


def _is_relative_path(word: str, is_program: bool) -> bool:
    # A program name without a slash is looked up on the PATH.
    if is_program and "/" not in word:
        return False
    return os.path.exists(word) and not os.path.isabs(word) and word != "."


def _plan_cell(overrides: list[str], options: "Options") -> "Cell":
    from runner.launcher.experiment import Experiment
    from runner.launcher.overrides import parse_overrides
    from runner.launcher.sweep import plan_sweep

    return plan_sweep(Experiment([parse_overrides(overrides, False, options)]), options).cells[0]


def _try_arm(cell: "Cell", try_all_capabilities: bool, is_full: bool) -> int:
    from runner.launcher.doctor import doctor_results, started_arm
    from runner.report.doctor import print_result, summary_lines
    from runner.report.escaping import for_terminal

    config = cell.config["retriever"]
    with started_arm(cell) as arm:
        if "server" in config and not config.get("capabilities"):
            print("\n".join(map(for_terminal, arm.mask.secrets(arm.starter()).rstrip().split("\n"))))
            log.info("save this as conf/arm/NAME.yaml, then run: ctxbench doctor arm=NAME")
            return 0
        statuses = []
        for result in doctor_results(cell, arm, try_all_capabilities):
            print_result(result, is_full)
            statuses.append(result.reply.status)
        arm.close()
        print("\n".join(map(for_terminal, summary_lines(cell, arm))))
    return 0 if all(status in ("ok", "empty", "unsupported") for status in statuses) else 1


def _list_tools(options: "Options") -> int:
    from runner.launcher.grid import expand
    from runner.launcher.options import is_outside_tool
    from runner.launcher.overrides import parse_overrides
    from runner.launcher.preflight import check_adapter_settings
    from runner.report.tables import format_rows

    names = [name for name, option in options["retriever"].items() if is_outside_tool(option.body)]
    points = expand([parse_overrides([f"retriever={','.join(names)}"], True, options)], options)
    tools = check_adapter_settings(points)
    rows = []
    for point in points:
        name = point.choices["retriever"]
        tool = tools[repr(point.config["retriever"])]
        # A string is the reason why the tool is unavailable.
        if isinstance(tool, str):
            rows.append((name, "unavailable", "", "", tool))
        else:
            rows.append((name, "found", tool.version or "", tool.pinned or "", ""))
    sys.stdout.write(format_rows(("arm", "status", "version", "pinned", "reason"), rows, "table"))
    return 0

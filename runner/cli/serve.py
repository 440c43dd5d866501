"""Offer an arm to a real agent, as an MCP server on standard input and output.

Its tools are `search` and, if the arm follows calls, `related`. Each call sees the folder as it is then.
It writes nothing into the folder, and stores no run.

examples:
  ctxbench serve arm=graph corpus=local corpus.path=~/src/mine
  claude mcp add code -- ctxbench serve arm=graph corpus=local corpus.path="$PWD"
  codex mcp add code -- ctxbench serve arm=hybrid corpus=local corpus.path="$PWD" k=5 budget=2000
"""

import argparse
import logging
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

from runner.cli.main import Parser
from runner.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="key=value",
        help="arm, retriever, render, corpus, tokenizer and their settings; k, budget and timeout.query",
    )
    parser.add_argument(
        "--benchmark",
        action="store_true",
        help="for arm=ctxbench_serve: put the hits in _meta, and cut no reply",
    )
    parser.add_argument(
        "--version", action="store_true", help="print the release and a digest of the arm's code, and exit"
    )
    # A sweep uses this to hand its arm to an outside agent.
    parser.add_argument("--settings", type=Path, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    try:
        _serve(arguments)
    except KeyboardInterrupt:
        return 130
    return 0


def _serve(arguments: argparse.Namespace) -> None:
    from runner.launcher.serving import served_point, served_version, started_tools, with_saved_settings

    if find_spec("mcp") is None:
        raise InputError('serve needs an extra: pip install ".[mcp]"')
    point = served_point(arguments.overrides)
    if arguments.settings:
        point = with_saved_settings(point, arguments.settings)
    if arguments.version:
        print(served_version(point))
        return
    if "corpus" not in point.overrides:
        raise InputError("serve needs a corpus; for a folder, add corpus=local corpus.path=DIR")

    from runner.execution.serving.server import StdioServer

    stop = threading.Event()
    with started_tools(point, stop, cuts_replies=not arguments.benchmark) as tools:
        if sys.stdin.isatty():
            log.info("waiting for an MCP client on standard input; see --help for how to connect one")
        StdioServer(tools, stop, with_hits=arguments.benchmark).run()

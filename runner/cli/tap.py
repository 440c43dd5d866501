"""Record what an external agent is billed, through a proxy on 127.0.0.1. Stop it with Ctrl-C.

It prints the address to give the agent as its base URL. It keeps counts and hashes, never a body or a key.

examples, which record the usage and then total it:
  ctxbench tap --upstream https://api.anthropic.com --out usage.jsonl
  ctxbench bill usage.jsonl
"""

import argparse
import logging
import threading
from contextlib import suppress
from pathlib import Path

from runner.cli.main import Parser
from runner.errors import InputError, unknown

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--upstream", required=True, metavar="URL", help="the base URL that the agent would use"
    )
    parser.add_argument(
        "--out", default="usage.jsonl", metavar="FILE", help="the file to append to (default: usage.jsonl)"
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--tokenizer", default="o200k", help="for the estimates (default: o200k)")


def run(arguments: argparse.Namespace) -> int:
    from runner.execution.proxy.recorder import Recorder
    from runner.execution.proxy.server import tap
    from runner.launcher.options import find_options
    from runner.targets import instantiate

    options = find_options()["tokenizer"]
    tokenizers = {name: option.body for name, option in options.items() if name != "huggingface"}
    if arguments.tokenizer not in tokenizers:
        raise InputError(unknown("tokenizer", arguments.tokenizer, tokenizers))
    tokenizer = instantiate(tokenizers[arguments.tokenizer])
    path = Path(arguments.out).expanduser()
    recorder = Recorder(path, tokenizer.count)
    with suppress(KeyboardInterrupt), tap(arguments.upstream, recorder, arguments.port) as address:
        print(address, flush=True)
        log.info("recording to %s; give the agent this address as its base URL", path)
        threading.Event().wait()
    log.info("%d requests; for the totals: ctxbench bill %s", recorder.requests, path)
    return 0

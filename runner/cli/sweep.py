"""Measure whether a way of giving an agent context costs less without losing what it needs.

Each way is an "arm", and a "corpus" is the code that it searches. With -m, every combination of the
comma-separated values is run, and the first arm is the baseline that the others are compared with.

examples:
  ctxbench audit                              see where your agents' money goes
  ctxbench run smoke                          try it out, with no download and no API key
  ctxbench arm=graph corpus=django            measure one arm
  ctxbench -m arm=grep,graph corpus=django    compare two arms
  ctxbench -m arm=grep,graph corpus=local corpus.path=~/src/mine
"""

import argparse

from runner.cli.main import COMMANDS, Parser


def add_arguments(parser: Parser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="an option or a setting")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over comma-separated values")
    parser.add_dry_run()
    parser.add_look()
    parser.add_logs()
    parser.add_argument("--version", action="store_true", help="print the version of ctxbench, and exit")
    commands = "\n".join(f"  {name:9}{about}" for name, about in COMMANDS.items())
    parser.epilog = f"commands:\n{commands}\n\nEach command has its own help, such as: ctxbench audit --help"


def run(arguments: argparse.Namespace) -> int:
    if arguments.version:
        from runner.io.provenance import release

        print(f"ctxbench {release()}")
        return 0

    from runner.cli.experiment import run_experiment
    from runner.launcher.experiment import Experiment
    from runner.launcher.options import find_options
    from runner.launcher.overrides import parse_overrides

    options = find_options()
    grid = parse_overrides(arguments.overrides, arguments.multirun, options)
    return run_experiment(Experiment([grid]), options, arguments.dry_run, arguments.look, arguments.logs)

"""Run an experiment that is written down in a spec: a YAML file, or the name of a built-in one.

examples:
  ctxbench run smoke          a quick experiment, with no download and no API key
  ctxbench run mine.yaml --dry-run
  ctxbench run token_savings corpus=local corpus.path=~/src/mine

To see the built-in specs, use `ctxbench list specs`.
"""

import argparse

from runner.cli.main import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_argument("spec", help="a YAML file, or the name of a built-in spec")
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="replaces the spec's own values")
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)
    parser.add_dry_run()
    parser.add_look()
    parser.add_logs()


def run(arguments: argparse.Namespace) -> int:
    from runner.cli.experiment import run_experiment
    from runner.launcher.options import find_options
    from runner.launcher.spec import read_spec

    options = find_options()
    experiment = read_spec(arguments.spec, arguments.overrides, options)
    return run_experiment(experiment, options, arguments.dry_run, arguments.look, arguments.logs)

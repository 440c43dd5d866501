"""Download what a sweep needs, so that it can run offline later.

python -m runner fetch corpus=django,flask tokenizer=o200k,cl100k
"""

import argparse

from runner.cli.main import Parser
from runner.errors import InputError, unknown
from runner.report.escaping import for_terminal


def declare(parser: Parser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="as for a sweep, or an option's name"
    )
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    from runner.corpora.releases import Releases
    from runner.launcher.grid import expand
    from runner.launcher.inputs import Inputs
    from runner.launcher.options import find_options
    from runner.launcher.overrides import parse_overrides

    options = find_options()
    overrides = [argument for argument in arguments.overrides if "=" in argument]
    groups = {name: group for group in ("corpus", "tokenizer") for name in options[group]}
    named: dict[str, list[str]] = {}
    for name in (argument for argument in arguments.overrides if "=" not in argument):
        if name not in groups:
            raise InputError(unknown("corpus or tokenizer", name, groups))
        named.setdefault(groups[name], []).append(name)
    overrides += [f"{group}={','.join(names)}" for group, names in named.items()]
    inputs, lines = Inputs(), dict[str, None]()
    for point in expand([parse_overrides(overrides, True, options)], options):
        snapshot = inputs.snapshot(point)
        facts = snapshot.facts
        if isinstance(snapshot.history, Releases):
            snapshot.history.fetch()
        lines[f"corpus {point.choices['corpus']}: {facts['documents']:,} documents, {facts['digest']}"] = None
        lines[f"tokenizer {point.choices['tokenizer']}: {inputs.tokenizer(point).digest}"] = None
    print("\n".join(map(for_terminal, lines)))
    return 0

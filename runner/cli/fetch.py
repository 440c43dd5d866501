"""Download the code and the tokenizers that a sweep needs, so that it can run offline later.

examples:
  ctxbench fetch django
  ctxbench fetch corpus=django,flask tokenizer=o200k,cl100k
"""

import argparse
from typing import TYPE_CHECKING

from runner.cli.main import Parser
from runner.errors import InputError, unknown
from runner.report.escaping import for_terminal

if TYPE_CHECKING:
    from runner.launcher.options import Options


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="a sweep's settings, or a corpus or tokenizer name"
    )
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    from runner.corpora.releases import Releases
    from runner.launcher.grid import expand
    from runner.launcher.inputs import Inputs
    from runner.launcher.options import find_options
    from runner.launcher.overrides import parse_overrides

    options = find_options()
    overrides = _as_overrides(arguments.overrides, options)
    inputs = Inputs()
    lines = []
    for point in expand([parse_overrides(overrides, True, options)], options):
        snapshot = inputs.snapshot(point)
        facts = snapshot.facts
        if isinstance(snapshot.history, Releases):
            snapshot.history.fetch()
        lines.append(f"corpus {point.choices['corpus']}: {facts['documents']:,} documents, {facts['digest']}")
        lines.append(f"tokenizer {point.choices['tokenizer']}: {inputs.tokenizer(point).digest}")
    distinct_lines = dict.fromkeys(lines)
    print("\n".join(map(for_terminal, distinct_lines)))
    return 0


def _as_overrides(arguments: list[str], options: "Options") -> list[str]:
    """Turns bare names into overrides, such as `django flask` into `corpus=django,flask`."""
    group_by_name = {name: group for group in ("corpus", "tokenizer") for name in options[group]}
    overrides = []
    names_by_group: dict[str, list[str]] = {}
    for argument in arguments:
        if "=" in argument:
            overrides.append(argument)
        elif argument in group_by_name:
            names_by_group.setdefault(group_by_name[argument], []).append(argument)
        else:
            raise InputError(unknown("corpus or tokenizer", argument, group_by_name))
    return overrides + [f"{group}={','.join(names)}" for group, names in names_by_group.items()]

"""Show what you can choose from: arms, corpora, tasks and the other options. It also lists stored runs.

examples:
  ctxbench list          every option
  ctxbench list arm      the arms, with their settings
  ctxbench list specs    the built-in experiments
  ctxbench list runs     the stored runs, oldest first
"""

import argparse
import sys
from collections.abc import Iterator

from runner.cli.main import Parser
from runner.errors import InputError, unknown
from runner.io.folders import output_folder
from runner.io.yaml_file import read_yaml
from runner.launcher.options import GROUPS, METRIC_FOLDER, find_options
from runner.launcher.spec_file import built_in_specs
from runner.report.tables import format_rows
from runner.store.sealed import Damaged


def add_arguments(parser: Parser) -> None:
    parser.add_argument("what", nargs="?", help="a group, such as arm or corpus; or specs, or runs")
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    what = arguments.what
    if what == "runs":
        names = ["run", "cells", "arms"]
        rows = _run_rows()
    elif what == "specs":
        names = ["spec", "question"]
        rows = _spec_rows()
    elif what is None:
        names = ["group", "option", "about"]
        rows = _all_option_rows()
    elif what in (*GROUPS, METRIC_FOLDER):
        names = ["option", "about", "settings"]
        rows = _group_rows(what)
    else:
        raise InputError(unknown("group", what, [*GROUPS, "specs", "runs"]))
    sys.stdout.write(format_rows(names, list(rows), arguments.format or "table"))
    return 0


def _all_option_rows() -> Iterator[tuple[object, ...]]:
    for group, options in find_options().items():
        for name, option in options.items():
            yield group, name, option.about
    for spec, question in _spec_rows():
        yield "spec", spec, question


def _group_rows(group: str) -> Iterator[tuple[object, ...]]:
    for name, option in find_options()[group].items():
        settings = {key: value for key, value in option.body.items() if key not in ("_target_", "defaults")}
        yield name, option.about, settings or ""


def _spec_rows() -> Iterator[tuple[object, ...]]:
    for name, path in built_in_specs().items():
        yield name, read_yaml(path, is_ours=True).value["question"]


def _run_rows() -> Iterator[tuple[object, ...]]:
    # Importing the stored records' models takes a third of the time of the other listings.
    from runner.store.runs import read_run, run_ids

    for run_id in run_ids(output_folder()):
        try:
            pins = read_run(run_id, output_folder()).cells
        except Damaged:
            yield run_id, None, "(damaged)"
        else:
            arms = dict.fromkeys(pin.choices["arm"] for pin in pins)
            corpora = dict.fromkeys(pin.choices.get("corpus", "logs") for pin in pins)
            yield run_id, len(pins), f"{','.join(arms)} on {','.join(corpora)}"

"""Show the options of every group, one group with its settings, the specs, or the stored runs."""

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
from runner.store.runs import read_run, run_ids
from runner.store.sealed import Damaged


def declare(parser: Parser) -> None:
    parser.add_argument("what", nargs="?", help="a group, such as arm or corpus; or specs, or runs")
    parser.add_format("table", "csv", "json", "markdown")


def run(arguments: argparse.Namespace) -> int:
    what, rows = arguments.what, list[tuple[object, ...]]()
    if what == "runs":
        names, rows = ["run", "cells", "arms"], [*_runs()]
    elif what == "specs":
        names, rows = ["spec", "question"], [*_specs()]
    elif what is None:
        names = ["group", "option", "about"]
        rows = [
            (group, name, o.about) for group, found in find_options().items() for name, o in found.items()
        ]
        rows += [("spec", *spec) for spec in _specs()]
    elif what in (*GROUPS, METRIC_FOLDER):
        names = ["option", "about", "settings"]
        for name, option in find_options()[what].items():
            settings = {
                key: value for key, value in option.body.items() if key not in ("_target_", "defaults")
            }
            rows.append((name, option.about, settings or ""))
    else:
        raise InputError(unknown("group", what, [*GROUPS, "specs", "runs"]))
    sys.stdout.write(format_rows(names, rows, arguments.format or "table"))
    return 0


def _specs() -> Iterator[tuple[object, ...]]:
    for name, path in built_in_specs().items():
        yield name, read_yaml(path).value["question"]


def _runs() -> Iterator[tuple[object, ...]]:
    for run_id in run_ids(output_folder()):
        try:
            pins = read_run(run_id, output_folder()).cells
        except Damaged:
            yield run_id, None, "(damaged)"
        else:
            arms, corpora = (dict.fromkeys(pin.choices[group] for pin in pins) for group in ("arm", "corpus"))
            yield run_id, len(pins), f"{','.join(arms)} on {','.join(corpora)}"

"""Write a run as an artifact that anyone can verify, or as a folder of TREC qrels and runs."""

import argparse
import os
from pathlib import Path

from runner.cli.main import Parser
from runner.cli.saving import destination, save
from runner.errors import InputError
from runner.io.folders import output_folder


def declare(parser: Parser) -> None:
    parser.add_argument("--run", metavar="ID", help="a run's id or either end of it (default: the latest)")
    parser.add_format("json", "trec")
    parser.add_argument("--without-queries", action="store_true", help="leave their text out of an artifact")
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="a file, gzipped if it ends in .gz; for trec, a folder"
    )


def run(arguments: argparse.Namespace) -> int:
    from runner.analysis.artifacts.artifact import build_artifact, encode_artifact
    from runner.analysis.artifacts.opening import one_run, open_results
    from runner.analysis.artifacts.trec import trec_files
    from runner.store.runs import choose_runs

    if arguments.format != "trec":
        path = destination(arguments.out)
        (run_id,) = choose_runs(one_run(arguments.run), output_folder())
        artifact = build_artifact(run_id, output_folder(), not arguments.without_queries)
        save(path, encode_artifact(artifact, path.suffix == ".gz"))
        return 0
    folder = Path(os.path.expanduser(arguments.out))
    with open_results(one_run(arguments.run), verdicts=False) as connection:
        files = dict(trec_files(connection))
    if not files:
        raise InputError("the run has no scored item to export")
    if strays := sorted(
        p.name for p in folder.glob("*") if p.suffix in (".run", ".qrels") and p.name not in files
    ):
        raise InputError(f"--out: {folder} holds another run's files, such as {strays[0]}; name a new folder")
    for name, text in files.items():
        save(folder / name, text.encode())
    return 0

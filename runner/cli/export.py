"""Write a run to one file, an "artifact", that anyone can verify and query without your output folder.

examples:
  ctxbench export --out result.json.gz        the latest run
  ctxbench export --format trec --out trec    its rankings, as files that trec_eval reads
"""

import argparse
import os
from pathlib import Path

from runner.cli.main import Parser
from runner.cli.out_file import resolve_out_file, save
from runner.errors import InputError


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--run", metavar="ID", help="a run's id, its start or end, or an output folder (default: the latest)"
    )
    parser.add_format("json", "trec")
    parser.add_argument("--without-queries", action="store_true", help="leave out the text of the queries")
    parser.add_argument("--with-paths", action="store_true", help="include an audit's paths and commands")
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="a file, gzipped if it ends in .gz; for trec, a folder"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.format == "trec":
        _export_trec(arguments)
    else:
        _export_artifact(arguments)
    return 0


def _export_artifact(arguments: argparse.Namespace) -> None:
    from runner.analysis.artifacts.artifact import build_artifact, encode_artifact
    from runner.analysis.artifacts.opening import find_stored_run

    path = resolve_out_file(arguments.out)
    run_id, outputs = find_stored_run(arguments.run)
    artifact = build_artifact(run_id, outputs, not arguments.without_queries, arguments.with_paths)
    save(path, encode_artifact(artifact, compressed=path.suffix == ".gz"))


def _export_trec(arguments: argparse.Namespace) -> None:
    from runner.analysis.artifacts.opening import open_results, require_single_run
    from runner.analysis.artifacts.trec import trec_files

    folder = Path(os.path.expanduser(arguments.out))
    with open_results(require_single_run(arguments.run), verdicts=False) as connection:
        files = dict(trec_files(connection))
    if not files:
        raise InputError("the run has no item with ranking scores, so there are no TREC files to export")
    existing = {path.name for path in folder.glob("*") if path.suffix in (".run", ".qrels")}
    other_files = existing - files.keys()
    if other_files:
        raise InputError(
            f"--out: {folder} contains another run's files, such as {min(other_files)}; name a new folder"
        )
    for name, text in files.items():
        save(folder / name, text.encode())

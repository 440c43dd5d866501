"""Checks an output folder against its own hashes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.digests import value_digest
from runner.errors import InputError
from runner.store.cells import MANIFEST, open_cell
from runner.store.rows import read_rows, result_digest, row_digest
from runner.store.runs import open_pinned, read_run, run_ids
from runner.store.sealed import Damaged


@dataclass(frozen=True)
class Verification:
    cells: int
    runs: int
    problems: list[str]


def verify_store(outputs: Path) -> Verification:
    folders, runs = sorted(outputs.glob("cells/[!.]*")), run_ids(outputs)
    if not folders and not runs:
        raise InputError(f"nothing to verify: {outputs} holds no cells or runs")
    problems: list[str] = []
    for folder in folders:
        try:
            problems += _cell_problems(folder)
        except Damaged as error:
            problems += str(error).split("\n")
    problems += _run_problems(runs, outputs)
    return Verification(len(folders), len(runs), list(dict.fromkeys(problems)))


def fingerprint_problems(manifest: Mapping[str, Any], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """What a manifest claims that its own contents and rows do not bear out."""
    if value_digest(manifest["fingerprint"]) != manifest["key"]:
        yield "the key is not the digest of the fingerprint"
    if manifest["corpus"]["digest"] != manifest["fingerprint"]["corpus"]:
        yield "the corpus's digest is not the fingerprint's"
    digests = [row_digest(row, row["scores"]) for row in rows]
    if (result_digest(digests) if digests else None) != manifest.get("result_digest"):
        yield "result_digest does not match the rows"
    if manifest["status"] == "ok" and len(digests) != manifest["items"]:
        yield f"it has {len(digests)} of its {manifest['items']} items"


def _cell_problems(folder: Path) -> Iterator[str]:
    manifest = open_cell(folder).manifest
    for path in sorted(folder.glob("[!.]*")):
        if path.name not in (MANIFEST, *manifest["files"]):
            yield f"{path}: not in the manifest"
    rows = read_rows(folder) if "items.parquet" in manifest["files"] else []
    for problem in fingerprint_problems(manifest, rows):
        yield f"{folder / MANIFEST}: {problem}"


def _run_problems(runs: Iterable[str], outputs: Path) -> Iterator[str]:
    # Many runs pin the same cell; its files are hashed once for them all.
    pins: dict[tuple[str, str], dict[str, Any]] = {}
    for run_id in runs:
        try:
            pins |= {(pin["cell"], pin["manifest_sha256"]): pin for pin in read_run(run_id, outputs)["cells"]}
        except Damaged as error:
            yield str(error)
    for pin in pins.values():
        try:
            open_pinned(pin, outputs)
        except Damaged as error:
            yield from str(error).split("\n")

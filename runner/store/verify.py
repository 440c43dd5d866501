"""Checks an output folder against its own hashes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.store.audit_rows import audit_row_digests, read_audit_rows
from runner.store.cells import MANIFEST, open_cell
from runner.store.manifest import Manifest
from runner.store.rows import read_rows, result_digest, row_digest
from runner.store.run_record import PinnedCell
from runner.store.runs import open_pinned, read_run, run_ids
from runner.store.sealed import Damaged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verification:
    cells: int
    runs: int
    problems: list[str]


def verify_store(outputs: Path) -> Verification:
    folders = sorted(outputs.glob("cells/[!.]*"))
    runs = run_ids(outputs)
    if not folders and not runs:
        raise InputError(f"nothing to verify: {outputs} holds no cells or runs")
    # By the id of the cell or run.
    problems: dict[str, list[str]] = defaultdict(list)
    replaced: set[str] = set()
    for folder in folders:
        try:
            manifest = open_cell(folder).manifest
            problems[folder.name] += _cell_problems(folder, manifest)
            replaced.update(manifest.replaces)
        except Damaged as error:
            problems[folder.name] += str(error).split("\n")
    for name, problem in _run_problems(runs, outputs):
        problems[name].append(problem)
    for cell_id in sorted(replaced):
        if problems.get(cell_id):
            first_problem = problems.pop(cell_id)[0]
            log.warning("cell %s is damaged, and has been run again: %s", cell_id, first_problem)
    distinct_problems = list(dict.fromkeys(chain(*problems.values())))
    return Verification(len(folders), len(runs), distinct_problems)


def manifest_problems(
    manifest: Manifest, rows: Iterable[Mapping[str, Any]], audit: Mapping[str, Sequence[Mapping[str, Any]]]
) -> Iterator[str]:
    """Yields each way in which a manifest disagrees with its own fingerprint or with the cell's rows."""
    if manifest.fingerprint.key != manifest.key:
        yield "the key is not the digest of the fingerprint"
    if manifest.corpus.digest != manifest.fingerprint.corpus:
        yield "the corpus's digest is not the fingerprint's"
    digests = [row_digest(row, row["scores"]) for row in rows]
    item_count = len(digests) or len(audit.get("trajectories", ()))
    digests += [digest for table, entries in audit.items() for digest in audit_row_digests(table, entries)]
    rows_digest = result_digest(digests) if digests else None
    if rows_digest != (manifest.withheld_digest or manifest.result_digest):
        yield "result_digest does not match the rows"
    if manifest.status == "ok" and item_count != manifest.items:
        yield f"it has {item_count} of its {manifest.items} items"


def _cell_problems(folder: Path, manifest: Manifest) -> Iterator[str]:
    for path in sorted(folder.glob("[!.]*")):
        if path.name not in (MANIFEST, *manifest.files):
            yield f"{path}: not in the manifest"
    rows = read_rows(folder) if "items.parquet" in manifest.files else []
    for problem in manifest_problems(manifest, rows, read_audit_rows(folder, manifest.files)):
        yield f"{folder / MANIFEST}: {problem}"


def _run_problems(runs: Iterable[str], outputs: Path) -> Iterator[tuple[str, str]]:
    # Many runs may pin the same cell, so the pins are collected first and each cell is hashed once.
    pins: dict[tuple[str, str], PinnedCell] = {}
    for run_id in runs:
        try:
            for pin in read_run(run_id, outputs).cells:
                pins[pin.cell, pin.manifest_sha256] = pin
        except Damaged as error:
            yield run_id, str(error)
    for pin in pins.values():
        try:
            open_pinned(pin, outputs)
        except Damaged as error:
            for line in str(error).split("\n"):
                yield pin.cell, line

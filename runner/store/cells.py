"""Stores cells in `cells/<key>-<attempt>/`. Each is written elsewhere and then renamed into place."""

import logging
import secrets
from dataclasses import dataclass
from pathlib import Path

from runner.io.digests import file_digest
from runner.store.manifest import Manifest
from runner.store.sealed import Damaged, encode, seal

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
LOG = "arm.log"
_KEY_PREFIX_LENGTH = 16


@dataclass(frozen=True)
class StoredCell:
    folder: Path
    manifest: Manifest

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def status(self) -> str:
        return self.manifest.status


def new_cell_id(key: str) -> str:
    return f"{key[:_KEY_PREFIX_LENGTH]}-{secrets.token_hex(4)}"


def publish(manifest: Manifest, stage: Path, outputs: Path) -> StoredCell:
    """Hashes the files in `stage`, adds the manifest, and renames the folder into the store."""
    manifest = manifest.updated(files={path.name: file_digest(path) for path in sorted(stage.iterdir())})
    if manifest.status == "ok":
        _, damaged = _find_attempts(manifest.key, outputs)
        if damaged:
            manifest = manifest.updated(replaces=sorted(damaged))
    sealed = seal(manifest.to_json())
    (stage / MANIFEST).write_bytes(encode(sealed))
    (outputs / "cells").mkdir(exist_ok=True)
    folder = stage.rename(outputs / "cells" / manifest.cell)
    return StoredCell(folder, Manifest.model_validate(sealed))


def open_cell(folder: Path) -> StoredCell:
    """Checks every file against its hash. Raises `Damaged` with one line for each problem."""
    manifest = Manifest.read(folder / MANIFEST)
    if manifest.cell != folder.name:
        raise Damaged(f"{folder / MANIFEST}: it belongs to cell {manifest.cell}")
    problems = []
    for name, sha256 in manifest.files.items():
        if not (folder / name).is_file():
            problems.append(f"{folder / name}: missing")
        elif file_digest(folder / name) != sha256:
            problems.append(f"{folder / name}: its content does not match the manifest's SHA-256")
    if problems:
        raise Damaged("\n".join(problems))
    return StoredCell(folder, manifest)


def _find_attempts(key: str, outputs: Path) -> tuple[list[StoredCell], dict[str, Damaged]]:
    """Returns the intact attempts with this key, and the error of each damaged attempt by its id."""
    intact = []
    damaged = {}
    for folder in outputs.glob(f"cells/{key[:_KEY_PREFIX_LENGTH]}-*"):
        try:
            intact.append(open_cell(folder))
        except Damaged as error:
            damaged[folder.name] = error
    return [attempt for attempt in intact if attempt.manifest.key == key], damaged


def find_reusable(key: str, outputs: Path) -> StoredCell | None:
    """Returns the newest intact attempt with this key, if it succeeded. A failed cell is always run again."""
    attempts, damaged = _find_attempts(key, outputs)
    newest = max(attempts, key=lambda attempt: attempt.manifest.created, default=None)
    if newest is not None and newest.status == "ok":
        return newest
    for problem in damaged.values():
        log.warning("running a damaged cell again: %s", problem)
    return None

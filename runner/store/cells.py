"""Stored cells: `cells/<key>-<attempt>/`, written elsewhere and renamed into place."""

import logging
import os
import platform
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from runner.io.digests import file_digest
from runner.store.sealed import Damaged, encode, read_sealed, seal

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
LOG = "arm.log"
_KEY_PREFIX = 16


@dataclass(frozen=True)
class StoredCell:
    folder: Path
    manifest: dict[str, Any]

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def status(self) -> str:
        return str(self.manifest["status"])


def new_cell_id(key: str) -> str:
    return f"{key[:_KEY_PREFIX]}-{secrets.token_hex(4)}"


def publish(cell_id: str, stage: Path, facts: dict[str, Any], outputs: Path) -> StoredCell:
    machine = {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()}
    damaged = sorted(_attempts(facts["key"], outputs)[1]) if facts["status"] == "ok" else []
    manifest = seal(
        {
            "cell": cell_id,
            "created": datetime.now(UTC).isoformat(timespec="microseconds"),
            "machine": machine,
            **facts,
            **({"replaces": damaged} if damaged else {}),
            "files": {path.name: file_digest(path) for path in sorted(stage.iterdir())},
        }
    )
    (stage / MANIFEST).write_bytes(encode(manifest))
    (outputs / "cells").mkdir(exist_ok=True)
    return StoredCell(stage.rename(outputs / "cells" / cell_id), manifest)


def open_cell(folder: Path) -> StoredCell:
    """The cell, once every file matches its hash. Otherwise `Damaged` names each that does not."""
    manifest = read_sealed(folder / MANIFEST)
    if manifest["cell"] != folder.name:
        raise Damaged(f"{folder / MANIFEST}: it belongs to cell {manifest['cell']}")
    problems = []
    for name, sha256 in manifest["files"].items():
        if not (folder / name).is_file():
            problems.append(f"{folder / name}: missing")
        elif file_digest(folder / name) != sha256:
            problems.append(f"{folder / name}: its content does not match the manifest's SHA-256")
    if problems:
        raise Damaged("\n".join(problems))
    return StoredCell(folder, manifest)


def _attempts(key: str, outputs: Path) -> tuple[list[StoredCell], dict[str, Damaged]]:
    """The sound ones, and what is wrong with each of the others."""
    attempts, damage = [], {}
    for folder in outputs.glob(f"cells/{key[:_KEY_PREFIX]}-*"):
        try:
            attempts.append(open_cell(folder))
        except Damaged as error:
            damage[folder.name] = error
    return [attempt for attempt in attempts if attempt.manifest["key"] == key], damage


def find_reusable(key: str, outputs: Path) -> StoredCell | None:
    """The newest sound attempt at this key, if it finished. A failure is always run again."""
    attempts, damage = _attempts(key, outputs)
    newest = max(attempts, key=lambda attempt: attempt.manifest["created"], default=None)
    if newest is not None and newest.status == "ok":
        return newest
    for problem in damage.values():
        log.warning("running a damaged cell again: %s", problem)
    return None

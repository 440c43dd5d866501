"""Stores a cell for work that was done elsewhere, so has no arm or corpus: for `audit` and `compare`."""

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from runner.io.code_hash import library_versions, measuring_code
from runner.io.digests import value_digest
from runner.store.cells import StoredCell, new_cell_id, publish
from runner.store.manifest import CorpusFacts, Fingerprint, Machine, Manifest


def imported_fingerprint(config: dict[str, Any], items: str, code: dict[str, str]) -> Fingerprint:
    """Such a cell stores dollars, so the price table's version is in its key."""
    return Fingerprint(
        config=config,
        trial=1,
        corpus=value_digest([]),
        items=items,
        tokenizer=value_digest([]),
        code=code,
        runner=measuring_code(),
        python=platform.python_version(),
        libraries={**library_versions(), "genai-prices": version("genai-prices")},
    )


@dataclass(frozen=True)
class ImportedCell:
    id: str
    fingerprint: Fingerprint
    outputs: Path

    @property
    def scratch(self) -> Path:
        return self.outputs / "work" / self.id

    @property
    def stage(self) -> Path:
        """The folder for the cell's own files."""
        return self.scratch / "cell"

    def publish(self, **outcome: Any) -> StoredCell:
        """`outcome` holds the manifest's fields that describe what was imported."""
        fingerprint = self.fingerprint
        manifest = Manifest(
            status="ok",
            cell=self.id,
            created=datetime.now(UTC).isoformat(),
            machine=Machine(system=platform.system(), processor=platform.machine(), cores=os.cpu_count()),
            key=fingerprint.key,
            fingerprint=fingerprint,
            corpus=CorpusFacts(
                digest=fingerprint.corpus, documents=0, bytes=0, lines=0, languages={}, origin={}, skipped={}
            ),
            tokens_estimated=False,
            costs={},
            contended=False,
            **outcome,
        )
        return publish(manifest, self.stage, self.outputs)


@contextmanager
def imported_cell(fingerprint: Fingerprint, outputs: Path) -> Iterator[ImportedCell]:
    cell = ImportedCell(new_cell_id(fingerprint.key), fingerprint, outputs)
    cell.stage.mkdir(parents=True)
    try:
        yield cell
    finally:
        shutil.rmtree(cell.scratch, ignore_errors=True)

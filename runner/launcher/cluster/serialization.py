"""A cell as parcels of bytes, each named by its digest, so that a worker is sent a shared input once."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from runner.contract import Corpus, Document
from runner.corpora.snapshot import Snapshot
from runner.execution.cell import Cell
from runner.io.code_hash import own_files, targets_in
from runner.io.digests import bytes_digest


@dataclass(frozen=True)
class RemoteJob:
    """Sent as a plain dict, because the Dask task must not import ctxbench."""

    digests: list[str]
    # As JSON: the worker compares it with its own code before it trusts any pickle.
    fingerprint: dict[str, Any]
    contended: bool
    cwd: str


class CellSerializer:
    def __init__(self) -> None:
        self.data: dict[str, bytes] = {}
        # By the `id` of each input: the input itself, which keeps that id taken, and its parcel's digest.
        self._packed: dict[int, tuple[object, str]] = {}

    def pack(self, cell: Cell) -> list[str]:
        """The digests of the user's modules, the cell's inputs, and last the cell."""
        corpus, known = cell.snapshot.corpus, dict[int, object]()
        digests = [self._store(pickle.dumps(own_files(targets_in(cell.config))))]
        for part in filter(None, (corpus.documents, cell.tokenizer, cell.dataset, cell.timeline)):
            if id(part) not in self._packed:
                self._packed[id(part)] = part, self._store(_dumps(part, known))
            digests.append(digest := self._packed[id(part)][1])
            known[id(part)] = digest, None
            if part is corpus.documents:
                known |= {id(document): (digest, number) for number, document in enumerate(corpus)}
        # A copy, without what it has cached.
        return [*digests, self._store(_dumps(replace(cell), known))]

    def _store(self, data: bytes) -> str:
        self.data[digest := bytes_digest(data)] = data
        return digest


def _dumps(value: object, known: dict[int, object]) -> bytes:
    class Pickler(pickle.Pickler):
        def persistent_id(self, found: object) -> object:
            return known.get(id(found))

        def reducer_override(self, found: Any) -> Any:
            if isinstance(found, Document):
                return Document, (found.id, found.text, found.language, found.schema)
            if isinstance(found, Corpus):
                return Corpus, (found.documents,)
            # Its history is a repository on the launcher's disk, which only planning reads.
            if isinstance(found, Snapshot):
                return Snapshot, (found.corpus, found.origin, found.skipped, found.root, None, found.catalog)
            return NotImplemented

    Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def deserialize_cell(digests: list[str], read: Callable[[str], bytes]) -> Cell:
    """From all that `pack` gave but the modules, which must be importable by now."""
    loaded: dict[str, Any] = {}

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: tuple[str, int | None]) -> Any:
            digest, number = reference
            return loaded[digest] if number is None else loaded[digest][number]

    for digest in digests:
        loaded[digest] = Unpickler(io.BytesIO(read(digest))).load()
    cell: Cell = loaded[digests[-1]]
    return cell

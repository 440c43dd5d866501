"""Serializes a cell into payloads named by digest, so that a worker receives each shared input once."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from runner.contract import Corpus, Document
from runner.corpora.snapshot import Snapshot
from runner.corpora.tree import Tree
from runner.execution.cell import Cell
from runner.io.code_hash import targets_in, user_module_files
from runner.io.digests import bytes_digest


@dataclass(frozen=True)
class RemoteJob:
    """Sent as a plain dict, because the Dask task must not import ctxbench."""

    digests: list[str]
    # This is JSON, so that the worker can compare it with its own code before it loads any pickle.
    fingerprint: dict[str, Any]
    contended: bool
    cwd: str


# Points to an object in an earlier payload: its digest and, for a single document, the document's position.
_Reference = tuple[str, int | None]


class CellSerializer:
    def __init__(self) -> None:
        self.payloads: dict[str, bytes] = {}
        # Maps each input's `id` to the input and its digest. Holding the input stops its id being reused.
        self._packed: dict[int, tuple[object, str]] = {}

    def pack(self, cell: Cell) -> list[str]:
        """Returns the digests of the user's modules, of each of the cell's inputs, and of the cell itself."""
        corpus = cell.snapshot.corpus
        modules = user_module_files(targets_in(cell.config))
        digests = [self._add_payload(pickle.dumps(modules))]
        references: dict[int, _Reference] = {}
        tree = _needed_tree(cell.snapshot)
        for shared_input in (corpus.documents, tree, cell.tokenizer, cell.dataset, cell.timeline):
            if not shared_input:
                continue
            if id(shared_input) not in self._packed:
                digest = self._add_payload(_pickle(shared_input, references))
                self._packed[id(shared_input)] = (shared_input, digest)
            _, digest = self._packed[id(shared_input)]
            digests.append(digest)
            references[id(shared_input)] = (digest, None)
            if shared_input is corpus.documents:
                for position, document in enumerate(corpus):
                    references[id(document)] = (digest, position)
        # `replace` makes a copy without the cached properties.
        digests.append(self._add_payload(_pickle(replace(cell, compressed=None), references)))
        return digests

    def _add_payload(self, data: bytes) -> str:
        digest = bytes_digest(data)
        self.payloads[digest] = data
        return digest


def _needed_tree(snapshot: Snapshot) -> Tree | None:
    """Planning has loaded the tree if any cell needs it, to put it in that cell's key."""
    return snapshot.tree if snapshot.tree and snapshot.tree.is_loaded else None


def _pickle(root: object, references: dict[int, _Reference]) -> bytes:
    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> _Reference | None:
            return references.get(id(value))

        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, Document):
                return Document, (value.id, value.text, value.language, value.schema)
            if isinstance(value, Corpus):
                return Corpus, (value.documents,)
            # The history is left out: it is a repository on the launcher's disk, and only planning reads it.
            if isinstance(value, Snapshot):
                fields = (value.corpus, value.origin, value.skipped, value.root, None, value.catalog)
                return partial(Snapshot, tree=_needed_tree(value), deleted=value.deleted), fields
            return NotImplemented

    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(root)
    return file.getvalue()


def deserialize_cell(digests: list[str], read: Callable[[str], bytes]) -> Cell:
    """Takes the digests from `pack` except the first. The user's modules must already be importable."""
    loaded: dict[str, Any] = {}

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: _Reference) -> Any:
            digest, position = reference
            return loaded[digest] if position is None else loaded[digest][position]

    for digest in digests:
        loaded[digest] = Unpickler(io.BytesIO(read(digest))).load()
    cell: Cell = loaded[digests[-1]]
    return cell

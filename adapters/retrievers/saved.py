"""Keeps an index in its folder."""

import gc
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Python itself freezes a few hundred at its start.
_FEW_OBJECTS = 10_000


def save(folder: Path, index: object) -> None:
    with (folder / "index.pickle").open("wb") as file:
        pickle.dump(index, file, pickle.HIGHEST_PROTOCOL)


def restore(folder: Path) -> Any:
    # The folder is the cell's own scratch space: only `save` has written to it.
    with (folder / "index.pickle").open("rb") as file:
        return pickle.load(file)


@contextmanager
def without_collection() -> Iterator[None]:
    """An index is millions of objects and no garbage; looking through it, now or later, only costs time."""
    # An index that this one replaces must still be freed.
    if gc.get_freeze_count() > _FEW_OBJECTS:
        gc.unfreeze()
        gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

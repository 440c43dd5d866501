"""Saves an index to its folder, and loads it again."""

import gc
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# More frozen objects than this mean an earlier index: Python itself freezes only a few hundred at startup.
_MAX_STARTUP_OBJECTS = 10_000


def save(folder: Path, index: object) -> None:
    with (folder / "index.pickle").open("wb") as file:
        pickle.dump(index, file, pickle.HIGHEST_PROTOCOL)


def restore(folder: Path) -> Any:
    # The folder is the cell's own scratch space: only `save` has written to it.
    with (folder / "index.pickle").open("rb") as file:
        return pickle.load(file)


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses garbage collection, then freezes what was built.

    An index is millions of objects and no garbage, so scanning it, now or later, only costs time.
    """
    # An earlier index that this one replaces must still be freed.
    if gc.get_freeze_count() > _MAX_STARTUP_OBJECTS:
        gc.unfreeze()
        gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

"""Keeps an index in its folder."""

import gc
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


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
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

"""Where things are kept, and how a file gets there whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from runner.errors import InputError, nearest


def _from_environment(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else None


def output_folder() -> Path:
    return _from_environment("CTXBENCH_OUTPUT_DIR") or Path("outputs").absolute()


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return _from_environment("CTXBENCH_CACHE_DIR") or user_cache_path("ctxbench")


def mirror_folder() -> Path | None:
    return _from_environment("CTXBENCH_MIRROR")


def package_folder(package: str) -> Path:
    return Path(str(files(package)))


def existing_path(setting: str, value: str) -> Path:
    """The path that a user typed, or an error that offers the nearest one."""
    if not value:
        raise InputError(f"{setting} is empty")
    path = Path(os.path.expanduser(value))
    if path.exists():
        return path
    missing = next(part for part in (path, *path.parents) if part.parent.exists())
    close = nearest(missing.name, os.listdir(missing.parent), 0.6) if missing.parent.is_dir() else None
    hint = f"; did you mean {str(missing.parent / close / path.relative_to(missing))!r}?" if close else ""
    raise InputError(f"{setting}: {value!r} does not exist{hint}")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield part
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)

"""The output, cache and mirror folders, paths typed by users, and atomic writes."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from runner.errors import InputError, nearest

# These are failures of the disk, which no other spelling of the command would avoid.
_DISK_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def write_error(message: str, cause: OSError) -> Exception:
    """Returns an OSError for a full or failing disk (exit 1), and an InputError for a bad path (exit 2)."""
    return OSError(message) if cause.errno in _DISK_FAILURES else InputError(message)


def _path_from_environment(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else None


def output_folder() -> Path:
    return _path_from_environment("CTXBENCH_OUTPUT_DIR") or Path("outputs").absolute()


def make_output_folder(outputs: Path) -> None:
    try:
        outputs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = f"cannot use {outputs} as the output folder: {error.strerror}"
        raise write_error(f"{problem}; set CTXBENCH_OUTPUT_DIR to another", error) from error


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return _path_from_environment("CTXBENCH_CACHE_DIR") or user_cache_path("ctxbench")


def mirror_folder() -> Path | None:
    return _path_from_environment("CTXBENCH_MIRROR")


def package_folder(package: str) -> Path:
    return Path(str(files(package)))


def existing_path(setting: str, value: str) -> Path:
    """Returns the path that a user typed. If it does not exist, the error suggests a similar one."""
    if isinstance(value, list):
        raise InputError(f"{setting} takes one path here, not a list")
    if not value:
        raise InputError(f"{setting} is empty; give a path")
    path = Path(os.path.expanduser(value))
    if path.exists():
        return path
    message = f"{setting}: {value!r} does not exist"
    if suggestion := _similar_path(path):
        message += f"; did you mean {str(suggestion)!r}?"
    raise InputError(message)


def _similar_path(path: Path) -> Path | None:
    """Replaces the first missing part of the path with the most similar name that exists."""
    missing = next(part for part in (path, *path.parents) if part.parent.exists())
    if not missing.parent.is_dir():
        return None
    similar_name = nearest(missing.name, os.listdir(missing.parent), 0.6)
    if not similar_name:
        return None
    return missing.parent / similar_name / path.relative_to(missing)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which is renamed to `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)

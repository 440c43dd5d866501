"""Writes the file that `--out` names."""

import logging
import os
from pathlib import Path

from runner.errors import InputError
from runner.io.folders import atomic_write, write_error

log = logging.getLogger(__name__)


def resolve_out_file(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if path.is_dir():
        raise InputError(f"--out: {name!r} is a folder; name a file")
    return path


def save(path: Path, data: bytes) -> None:
    """Writes atomically, so that a failure leaves any existing file unchanged."""
    try:
        if path.exists() and not path.is_file():
            # A device or pipe, such as /dev/stdout, must not be replaced.
            path.write_bytes(data)
        else:
            with atomic_write(path.resolve()) as temporary:
                temporary.write_bytes(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(f"--out: cannot write {path}: {error.strerror}", error) from error
    log.info("wrote %s", path)

"""The JSON values in a log that may still be being written: JSON Lines, JSON, or a saved event stream."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.io.text import decode, read_bytes

log = logging.getLogger(__name__)

# Between values: marks left by `cat`, and all of an event stream but its data.
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a]|data: *\[DONE\]|data:|(?:event|id|retry|):[^\n]*)*+")


def log_records(path: Path, opens_lists: bool = True) -> Iterator[tuple[str, Any]]:
    """Each value with its place. A torn last line is skipped, with a warning."""
    text, at, line, counted = _text(path), 0, 1, 0
    decoder = json.JSONDecoder(strict=False)
    while (start := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if at and text[start] == "{" and "\n" not in text[start:].rstrip():
                log.warning("%s, line %d: skipped, since the file ends in the middle of it", path, line)
                return
            raise InputError(
                f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', error)})"
            ) from error
        if opens_lists and isinstance(value, list):
            yield from ((f"{path}, entry {number}", entry) for number, entry in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value


def _text(path: Path) -> str:
    data = read_bytes(path)
    # A crash can leave zeros, or half a character, at the end.
    if b"\0" not in (whole := data.rstrip(b"\0")) and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = whole
        try:
            data.decode()
        except UnicodeDecodeError as error:
            data = data[: error.start] if error.reason == "unexpected end of data" else data
    if (text := decode(data)) is None:
        raise InputError(f"{path}: not a text file")
    return text

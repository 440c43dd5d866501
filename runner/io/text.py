"""Reads files and decodes bytes to text. chardet chooses the encoding."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

from runner.errors import InputError

log = logging.getLogger(__name__)

MAX_INPUT_BYTES = 2 << 30
# For formats that keep their lines short, unlike JSON: tables and YAML.
MAX_LINE_BYTES = 16 << 20

_SURROGATE = re.compile(r"[\ud800-\udfff]")
# These give escape codes another meaning, so they could garble an ASCII file that holds terminal output.
_ESCAPE_ENCODINGS = ("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext")


def decode(data: bytes, on_guess: Callable[[str], None] | None = None) -> str | None:
    """Returns the text with `\\n` line ends, or None for a binary file.

    Unless the bytes are valid in a Unicode encoding, `on_guess` is called with how they were read.
    """
    from chardet import EncodingEra, detect

    encoding = detect(
        data,
        max_bytes=len(data) + 1,
        # With the DOS, old Mac and other rare encodings as candidates too, more short files are misread.
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        exclude_encodings=_ESCAPE_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    # chardet names no encoding for binary data, but also for valid UTF-8 that is dense with escape codes.
    guess = encoding if encoding and not encoding.startswith("utf") and not data.isascii() else None
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if encoding is None:
            return None
        # chardet allows a last character that is cut short, as in a log that is still being written.
        text = data.decode(encoding, errors="replace")
        guess = f"{encoding} with its invalid bytes replaced"
    # Git also treats a file that holds a NUL as binary.
    if "\0" in text:
        return None
    if on_guess and guess:
        on_guess(guess)
    return clean(text.lstrip("\ufeff"))


def decode_file(path: Path, data: bytes) -> str | None:
    """Decodes a file's content, and warns once if its encoding had to be guessed."""
    return decode(data, on_guess=lambda encoding: _warn_once(path.absolute(), encoding))


@cache
def _warn_once(path: Path, encoding: str) -> None:
    log.warning("%s is not UTF-8 and was read as %s; if that is wrong, save it as UTF-8", path, encoding)


def clean(text: str) -> str:
    """Normalises line ends to `\\n` and replaces lone surrogates."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return storable(text)


def storable(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot store."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def describe_character(character: str) -> str:
    """Names a character that cannot be told from another by eye, such as `a no-break space (U+00A0)`."""
    name = unicodedata.name(character, "control character").lower()
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name} (U+{ord(character):04X})"


def read_bytes(path: Path, limit_lines: bool = False) -> bytes:
    data = bytearray()
    line_start = 0
    try:
        with path.open("rb") as file:
            check_size(path, os.fstat(file.fileno()).st_size)
            # A pipe or a device reports no size, so the limit is checked while reading too.
            while chunk := file.read(1 << 20):
                if (last_end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
                    line_start = len(data) + last_end + 1
                data += chunk
                check_size(path, len(data))
                if limit_lines and len(data) - line_start > MAX_LINE_BYTES:
                    line = max(data.count(b"\n"), data.count(b"\r")) + 1
                    raise InputError(
                        f"{path}, line {line}: longer than {MAX_LINE_BYTES >> 20} MB, the limit for one line;"
                        " check that this is the right file"
                    )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return bytes(data)


def check_size(path: Path, size: int) -> None:
    if size > MAX_INPUT_BYTES:
        raise InputError(f"{path}: over {MAX_INPUT_BYTES >> 30} GB; split it into smaller files")


def read_text(path: Path, limit_lines: bool = False) -> str:
    """With `limit_lines`, a very long line is refused before the rest of the file is read."""
    text = decode_file(path, read_bytes(path, limit_lines))
    if text is None:
        raise InputError(f"{path}: not a text file (it has NUL or other binary bytes); save it as UTF-8 text")
    # Old Windows tools end a file with Ctrl-Z.
    return text.removesuffix("\x1a")

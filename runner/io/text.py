"""Bytes to text, whatever saved them."""

import codecs
import os
import re
from pathlib import Path

from runner.errors import InputError

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED = re.compile(rb"\A(?:[^\n]*\n)?[ \t\f]*(?:#|//|/\*)[^\n]*?coding[:=][ \t]*([-\w.]+)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SAMPLE = 4096
MAX_INPUT_BYTES = 2 << 30


def decode(data: bytes) -> str | None:
    """The text with `\\n` line ends, or None for a binary file."""
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError):
            continue
        sample = text[:_SAMPLE]
        if "\0" in text or len(_CONTROL.findall(sample)) > len(sample) / 20 + 1:
            return None
        return clean(text.lstrip("\ufeff"))
    return None


def _encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    if b"\0" in data:
        # Mostly-ASCII UTF-16 without a mark has a zero in every other byte.
        even, odd = data[:_SAMPLE:2], data[1:_SAMPLE:2]
        if odd.count(0) > len(odd) / 2 > even.count(0) * 10:
            return ["utf-16-le"]
        if even.count(0) > len(even) / 2 > odd.count(0) * 10:
            return ["utf-16-be"]
        return []
    declared = _DECLARED.match(data[:_SAMPLE])
    return ["utf-8", *([declared[1].decode()] if declared else []), "cp1252", "latin-1"]


def clean(text: str) -> str:
    """One kind of line end, and no half surrogate pair, which UTF-8 cannot store."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return storable(text)


def storable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def read_bytes(path: Path) -> bytes:
    try:
        # A pipe or a device has no size, so the read is limited too.
        with path.open("rb") as file:
            data = bytearray()
            while (size := max(len(data), os.fstat(file.fileno()).st_size)) <= MAX_INPUT_BYTES and (
                chunk := file.read(1 << 20)
            ):
                data += chunk
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if size > MAX_INPUT_BYTES:
        raise InputError(f"{path}: over {MAX_INPUT_BYTES >> 30} GB; split it")
    return bytes(data)


def read_text(path: Path) -> str:
    data = read_bytes(path)
    text = decode(data)
    if text is None:
        raise InputError(f"{path}: not a text file")
    if b"\0" not in data:
        _refuse_mixed_encodings(path, data)
    return text.removesuffix("\x1a")


def _refuse_mixed_encodings(path: Path, data: bytes) -> None:
    """Read as either encoding, part of such a file would be garbled without a sign."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if any(
            not line.isascii() and "\ufffd" not in line for line in data.decode(errors="replace").split("\n")
        ):
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: not UTF-8, unlike other lines; save it in one encoding"
            ) from error

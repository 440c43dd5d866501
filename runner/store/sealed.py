"""JSON files that carry a format version and a hash of their own content."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.io.digests import value_digest

FORMAT = 1


class Damaged(Exception):
    """A stored file is missing or has changed since it was written. The message starts with its path."""


def seal(content: dict[str, Any]) -> dict[str, Any]:
    """Adds the format version and the hash."""
    body = json.loads(json.dumps({"format": FORMAT, **content}))
    body.pop("sha256", None)
    return {**body, "sha256": value_digest(body)}


def encode(sealed: dict[str, Any]) -> bytes:
    return json.dumps(sealed, indent=1).encode() + b"\n"


def unseal(data: bytes | str, path: Path) -> dict[str, Any]:
    """Parses the JSON, and checks its hash and format version. `path` is only for error messages."""
    try:
        content = json.loads(data, parse_float=_parse_exact_float, object_pairs_hook=_reject_duplicate_keys)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise Damaged(f"{path}: not valid JSON ({getattr(error, 'msg', error)})") from error
    if not isinstance(content, dict) or "sha256" not in content:
        raise Damaged(f"{path}: it has no content hash")
    body = {name: value for name, value in content.items() if name != "sha256"}
    if value_digest(body) != content["sha256"]:
        raise Damaged(f"{path}: its content does not match its SHA-256")
    if content.get("format") != FORMAT:
        raise InputError(
            f"{path}: format {content.get('format')} needs a newer ctxbench; this one reads {FORMAT}"
        )
    return content


def _parse_exact_float(text: str) -> float:
    # A float's 17th digit can change without changing the float, and so without changing the hash.
    value = float(text)
    if repr(value) != text and Decimal(repr(value)) != Decimal(text):
        raise ValueError(f"the number {text} has been edited")
    return value


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A person reading the file would see the first of two equal keys, but the hash covers only the last.
    content = dict(pairs)
    if len(content) < len(pairs):
        raise ValueError("a key is repeated")
    return content


def read_sealed(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Damaged(f"{path}: {error.strerror}") from error
    content = unseal(data, path)
    if encode(content) != data.replace(b"\r\n", b"\n"):
        raise Damaged(f"{path}: edited since it was written")
    return content

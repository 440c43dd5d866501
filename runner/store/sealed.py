"""JSON files that carry a format version and a hash of their own content."""

import json
from pathlib import Path
from typing import Any

from runner.digests import value_digest
from runner.errors import InputError

FORMAT = 1


class Damaged(Exception):
    """A stored file is not what was written. The message starts with its path."""


def seal(content: dict[str, Any]) -> dict[str, Any]:
    body = json.loads(json.dumps({"format": FORMAT, **content}))
    return {**body, "sha256": value_digest(body)}


def encode(sealed: dict[str, Any]) -> bytes:
    return json.dumps(sealed, indent=1).encode() + b"\n"


def unseal(data: bytes | str, path: Path) -> dict[str, Any]:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{path}: not valid JSON") from error
    if not isinstance(content, dict) or "sha256" not in content:
        raise Damaged(f"{path}: it has no content hash")
    if (
        value_digest({name: value for name, value in content.items() if name != "sha256"})
        != content["sha256"]
    ):
        raise Damaged(f"{path}: its content does not match its SHA-256")
    if content.get("format") != FORMAT:
        raise InputError(
            f"{path}: format {content.get('format')} needs a newer ctxbench; this one reads {FORMAT}"
        )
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

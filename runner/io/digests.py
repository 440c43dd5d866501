"""SHA-256 of values and files, and seeded orders built on it."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def value_digest(value: object) -> str:
    """The digest of canonical JSON: sorted keys, no spaces, ASCII."""
    return bytes_digest(_CANONICAL(value).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seeded_number(seed: int, *parts: object) -> int:
    """Stands in for `random`, whose sampling may change between Python versions."""
    text = ":".join(map(str, (seed, *parts)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def seeded_order(names: Iterable[str], seed: int, purpose: str) -> list[str]:
    """A shuffle in which adding a name does not reorder the others."""
    return sorted(names, key=lambda name: (seeded_number(seed, purpose, name), name))

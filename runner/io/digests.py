"""SHA-256 digests of values and files, and seeded ordering based on them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def value_digest(value: object) -> str:
    """Hashes the value as canonical JSON: sorted keys, no spaces, ASCII only."""
    return bytes_digest(_canonical_json(value).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seeded_number(seed: int, *parts: object) -> int:
    """Returns a pseudo-random number that, unlike `random`, is the same in every Python version."""
    text = ":".join(map(str, (seed, *parts)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def seeded_order(names: Iterable[str], seed: int, purpose: str) -> list[str]:
    """Shuffles names in such a way that adding one does not reorder the others."""
    # The order is that of `seeded_number(seed, purpose, name)`, and then that of the names.
    prefix = f"{seed}:{purpose}:"
    return sorted(sorted(names), key=lambda name: hashlib.sha256(f"{prefix}{name}".encode()).digest()[:8])

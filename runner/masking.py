"""Keeps keys and passwords out of what is stored."""

import os
import re
from collections.abc import Iterator
from typing import Any

from runner.errors import without_credentials

MASK = "(secret)"

# Narrow on purpose: a setting taken for a secret would no longer tell two cells apart.
_SETTING = re.compile(
    r"(api[-_]?key|secret(_key)?|password|authorization|(access|auth|api|bearer|hf|github)_token)$",
    re.IGNORECASE,
)
# `token=word` is a setting, and a long token a credential.
_SHORTEST_TOKEN = 16
_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
# A shorter value would mask ordinary words.
_SHORTEST = 6


def is_secret(key: str, value: object) -> bool:
    if not isinstance(value, str):
        return False
    is_token = key.rpartition(".")[2].lower() == "token" and len(value) >= _SHORTEST_TOKEN
    return is_token or _SETTING.search(key) is not None


class Masker:
    """Masks, in an arm's messages, the secrets that its config or the environment gave it."""

    def __init__(self, config: Any) -> None:
        found = {*_secrets_in("", config), *(v for name, v in os.environ.items() if _VARIABLE.search(name))}
        self._secrets = sorted(
            (secret for secret in found if len(secret) >= _SHORTEST), key=len, reverse=True
        )

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return without_credentials(text)


def _secrets_in(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from _secrets_in(str(name), entry)
    elif isinstance(value, list):
        for entry in value:
            yield from _secrets_in(key, entry)
    elif is_secret(key, value):
        yield value

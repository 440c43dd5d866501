"""Keeps keys, passwords and this machine's paths out of what is stored and published."""

import os
import re
from collections.abc import Iterator
from typing import Any

from runner.errors import without_credentials
from runner.io.digests import value_digest

MASK = "(secret)"

_WORDS = (
    r"api[-_]?key|secret(?:[-_]key)?|password|authorization|(?:access|auth|api|bearer|hf|github)[-_]token"
)
# Narrow on purpose: these are left out of a cell's key, so they must never be ordinary settings.
_SURE = re.compile(rf"(?:{_WORDS})$", re.IGNORECASE)
# These are masked too if they are long, but keep a digest, which still tells two cells apart.
_LIKELY = re.compile(r"(?:^|[._-])(?:token|key|auth|credentials?|pass|passwd|pat|cookie)$", re.IGNORECASE)
_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|_PA(SS|T)$", re.IGNORECASE)
_INLINE = re.compile(rf"(?:[?&]|--)(?:{_WORDS}|token|key)[= ]([^&\s'\"]+)", re.IGNORECASE)
# Shorter values would mask ordinary words.
_SHORTEST_SURE, _SHORTEST_LIKELY = 6, 12
# The folders of an absolute path. The file's own name is kept.
_FOLDERS = re.compile(r"""(?:file://|(?<![\w./<*~]))/(?:[^/'"\n:]*[^/'"\s:]/)+""")


def is_secret(key: str, value: object) -> bool:
    return isinstance(value, str) and _SURE.search(key) is not None


def without_folders(text: str) -> str:
    return _FOLDERS.sub(".../", text)


class Masker:
    """Masks the secrets that a config or the environment holds, wherever they turn up."""

    def __init__(self, config: Any) -> None:
        variables = (value for name, value in os.environ.items() if _VARIABLE.search(name))
        found = {*_secrets_in("", config), *(value for value in variables if len(value) >= _SHORTEST_LIKELY)}
        self._secrets = sorted((s for s in found if len(s) >= _SHORTEST_SURE), key=lambda s: (-len(s), s))

    def __call__(self, text: str) -> str:
        return without_credentials(self.secrets(text))

    def secrets(self, text: str) -> str:
        """Only the known secrets, for text that must otherwise stay as it is."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def distinct(self, text: str) -> str:
        """Also without folders; and with a digest if anything was hidden, so that two values stay two."""
        plain = without_credentials(text)
        shown = without_folders(self(text))
        return shown if shown == plain else f"{shown} #{value_digest(plain)[:12]}"


def _secrets_in(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from _secrets_in(str(name), entry)
        # What is handed to an outside tool may be a secret under any name.
        handed = (
            [os.environ.get(str(name)) for name in value["pass_env"]]
            if isinstance(value.get("pass_env"), list)
            else []
        )
        yield from filter(None, [os.environ.get(str(value.get("key_env")))])
        handed += value.values() if key == "headers" else ()
        yield from (text for text in handed if isinstance(text, str) and len(text) >= _SHORTEST_LIKELY)
    elif isinstance(value, list):
        # In a list of arguments, a flag names the value after it.
        for before, entry in zip([key, *value], value, strict=False):
            yield from _secrets_in(before if str(before).startswith("-") else key, entry)
    elif isinstance(value, str):
        if is_secret(key, value) or (_LIKELY.search(key) and len(value) >= _SHORTEST_LIKELY):
            yield value
        yield from _INLINE.findall(value)

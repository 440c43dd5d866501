"""Everything that can change a cell's result, and nothing that cannot. Its digest is the cell's key."""

import os
import platform
from pathlib import Path
from typing import Any

from runner.digests import file_digest, value_digest
from runner.errors import InputError, without_credentials
from runner.masking import MASK, is_secret
from runner.planning.settings import OPERATIONAL
from runner.sources import library_versions, measuring_code, target_code, targets_in

# Where an input lies does not matter: the digest of its content stands in.
_LOCATIONS = ("corpus.path", "corpus.url", "task.path", "task.topics", "task.root", "tokenizer.path")


def code_digests(config: dict[str, Any]) -> dict[str, str]:
    """Of each class that the config names, with the modules that it imports."""
    return {target: value_digest(target_code(target)) for target in targets_in(config)}


def fingerprint(config: dict[str, Any], trial: int, digests: dict[str, Any]) -> dict[str, Any]:
    return {
        "config": _portable("", config),
        "trial": trial,
        **digests,
        "runner": measuring_code(),
        "python": platform.python_version(),
        "libraries": library_versions(),
    }


def has_changed(printed: dict[str, Any], config: dict[str, Any]) -> bool:
    """Whether code, or a file that a setting names, has been edited since the fingerprint was taken."""
    try:
        return (printed["code"], printed["config"]) != (code_digests(config), _portable("", config))
    except (InputError, OSError):
        return True


def _portable(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        keys = {name: f"{key}.{name}" if key else str(name) for name in value}
        left_out = (*OPERATIONAL, *_LOCATIONS)
        return {
            str(name): _portable(keys[name], v) for name, v in value.items() if keys[name] not in left_out
        }
    if isinstance(value, list):
        return [_portable(key, entry) for entry in value]
    if not isinstance(value, str):
        return value
    if is_secret(key, value):
        return MASK
    value = os.path.expanduser(value)
    is_absolute = os.path.isabs(value) and not key.startswith("corpus.")
    if (is_absolute or key.endswith(("path", "file"))) and os.path.isfile(value):
        return f"{Path(value).name} (content {file_digest(Path(value))})"
    return (
        f"{Path(value).name} (path {value_digest(value)[:16]})" if is_absolute else without_credentials(value)
    )

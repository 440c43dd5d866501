"""Everything that can change a cell's result, and nothing that cannot. Its digest is the cell's key."""

import os
import platform
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.execution.settings import OPERATIONAL
from runner.io.code_hash import library_versions, measuring_code, target_code, targets_in
from runner.io.digests import file_digest, value_digest
from runner.io.masking import MASK, Masker, is_secret
from runner.launcher.options import GLOB_SETTINGS, SLOTS

# Where an input lies does not matter: the digest of its content stands in.
_LOCATIONS = (
    "corpus.path",
    "corpus.url",
    "corpus.server",
    "memory.path",
    "task.path",
    "task.tools_path",
    "task.topics",
    "task.root",
    "tokenizer.path",
)
_MODELS = ("retriever.model", "retriever.reranker")


def code_digests(config: dict[str, Any]) -> dict[str, str]:
    """Of each class that the config names, with the modules that it imports."""
    return {target: value_digest(target_code(target)) for target in targets_in(config)}


def fingerprint(config: dict[str, Any], trial: int, digests: dict[str, Any]) -> dict[str, Any]:
    return {
        "config": _portable(config),
        "trial": trial,
        **digests,
        "runner": measuring_code(),
        "python": platform.python_version(),
        "libraries": library_versions(),
    }


def has_changed(printed: dict[str, Any], config: dict[str, Any]) -> bool:
    """Whether code, or a file that the arm's settings name, is no longer as the fingerprint has it."""
    try:
        slots = _without_the_private(
            "", {slot: config[slot] for slot in SLOTS if slot in config}, Masker(config)
        )
        return printed["code"] != code_digests(config) or any(printed["config"][s] != slots[s] for s in slots)
    except (InputError, OSError):
        return True


def _portable(config: dict[str, Any]) -> Any:
    return _without_the_private("", config, Masker(config))


def _without_the_private(key: str, value: Any, mask: Masker) -> Any:
    if isinstance(value, dict):
        keys = {name: f"{key}.{name}" if key else str(name) for name in value}
        kept = (name for name in value if keys[name] not in (*OPERATIONAL, *_LOCATIONS))
        return {str(name): _without_the_private(keys[name], value[name], mask) for name in kept}
    if isinstance(value, list):
        return [_without_the_private(key, entry, mask) for entry in value]
    if not isinstance(value, str) or key.rpartition(".")[2] in ("_target_", *GLOB_SETTINGS):
        return value
    if is_secret(key, value):
        return MASK
    path = os.path.expanduser(value)
    if (os.path.isabs(path) or key.endswith(("path", "file"))) and os.path.isfile(path):
        return f"{Path(path).name} (content {file_digest(Path(path))})"
    if key in _MODELS and os.path.isdir(path):
        files = (file for file in Path(path).rglob("[!.]*") if file.is_file() and ".git" not in file.parts)
        digests = {file.relative_to(path).as_posix(): file_digest(file) for file in files}
        return f"folder (content {value_digest(digests)})"
    return mask.distinct(value)

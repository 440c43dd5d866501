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
from runner.store.manifest import Fingerprint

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


def build_fingerprint(
    config: dict[str, Any], code: dict[str, str], corpus: str, items: str, tokenizer: str
) -> Fingerprint:
    """For the first trial. The last three arguments are digests."""
    return Fingerprint(
        config=_without_the_private("", config, Masker(config)),
        trial=1,
        corpus=corpus,
        items=items,
        tokenizer=tokenizer,
        code=code,
        runner=measuring_code(),
        python=platform.python_version(),
        libraries=library_versions(),
    )


def has_changed(fingerprint: Fingerprint, config: dict[str, Any]) -> bool:
    """Whether code, or a file that the arm's or a metric's settings name, differs from the fingerprint's."""
    parts = {name: config[name] for name in (*SLOTS, "metrics") if name in config}
    try:
        current = _without_the_private("", parts, Masker(config))
        if fingerprint.code != code_digests(config):
            return True
    except (InputError, OSError):
        return True
    return any(fingerprint.config[name] != current[name] for name in current)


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
    return mask.mask_with_digest(value)

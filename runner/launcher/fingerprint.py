"""Builds a cell's fingerprint: exactly the inputs that can change its result. Its digest is the key."""

import os
import platform
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.execution.settings import OPERATIONAL
from runner.io.code_hash import library_versions, measuring_code, target_code, targets_in
from runner.io.digests import file_digest, value_digest
from runner.io.masking import MASK, Masker, is_secret
from runner.io.named_files import is_script, named_files, with_local_imports
from runner.launcher.options import GLOB_SETTINGS, SLOTS
from runner.store.manifest import Fingerprint
from runner.targets import has_user_class

# These are left out, because the fingerprint has the digest of the input's content instead.
_LOCATION_SETTINGS = (
    "corpus.path",
    "corpus.url",
    "corpus.server",
    "memory.path",
    "task.path",
    "task.tools_path",
    "task.reader",
    "task.topics",
    "task.root",
    "tokenizer.path",
)
_MODEL_FOLDER_SETTINGS = ("retriever.model", "retriever.reranker")


def code_digests(config: dict[str, Any]) -> dict[str, str]:
    """Returns a digest for each class that the config names, covering the modules that it imports."""
    return {target: value_digest(target_code(target)) for target in targets_in(config)}


def build_fingerprint(
    config: dict[str, Any], code: dict[str, str], corpus: str, items: str, tokenizer: str
) -> Fingerprint:
    """Returns the first trial's fingerprint. `corpus`, `items` and `tokenizer` are digests."""
    return Fingerprint(
        config=_portable_config(config),
        trial=1,
        corpus=corpus,
        items=items,
        tokenizer=tokenizer,
        code=code,
        runner=measuring_code(),
        python=platform.python_version(),
        libraries=library_versions(),
    ).updated(**_named_file_digests(config))


def has_changed(fingerprint: Fingerprint, config: dict[str, Any]) -> bool:
    """Returns whether the code, or a file that an arm or a user's task or metric names, was edited."""
    parts = [name for name in config if name in SLOTS or _is_users_scoring(name, config)]
    try:
        current = _portable_config(config, parts)
        if fingerprint.code != code_digests(config):
            return True
        if fingerprint.scripts != _named_file_digests(config).get("scripts"):
            return True
    except (InputError, OSError):
        return True
    return any(fingerprint.config[name] != current[name] for name in current)


def has_changed_data(fingerprint: Fingerprint, config: dict[str, Any]) -> bool:
    """Whether a data file in the key has changed. That fails no cell, since the arm itself may write it."""
    if fingerprint.data_files is None:
        return False
    return fingerprint.data_files != _named_file_digests(config).get("data_files")


def _named_file_digests(config: dict[str, Any]) -> dict[str, str]:
    digests: dict[str, list[tuple[str, str]]] = {}
    for file in with_local_imports(file for slot in SLOTS for file in _files_in(slot, config.get(slot))):
        kind = "scripts" if is_script(file) else "data_files"
        digests.setdefault(kind, []).append((file.name, file_digest(file)))
    return {kind: value_digest(files) for kind, files in digests.items()}


def _files_in(key: str, value: Any) -> Iterator[Path]:
    """Yields the files that a setting names. `pass_env` is how an arm is given a file to write to."""
    if key in (*_LOCATION_SETTINGS, *_MODEL_FOLDER_SETTINGS) or key.endswith(("_target_", *GLOB_SETTINGS)):
        return
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from _files_in(f"{key}.{name}", entry)
    elif isinstance(value, list):
        for entry in value:
            yield from _files_in(key, entry)
    elif isinstance(value, str) and key.endswith(".pass_env"):
        yield from filter(is_script, named_files(os.environ.get(value, "")))
    elif isinstance(value, str):
        yield from (file for file in named_files(value) if file.suffix != ".log")


def _is_users_scoring(name: str, config: dict[str, Any]) -> bool:
    """A user's task or metric may read a file while it scores, where no digest of the items would show it."""
    return name == "metrics" or (name == "task" and has_user_class(config["task"]))


def _portable_config(config: dict[str, Any], parts: Iterable[str] | None = None) -> dict[str, Any]:
    mask = Masker(config)
    return {
        name: _portable_value(name, config[name], mask, hashes_any_file=_is_users_scoring(name, config))
        for name in (config if parts is None else parts)
        if name not in OPERATIONAL
    }


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(os.path.expanduser(value))


def _portable_value(key: str, value: Any, mask: Masker, hashes_any_file: bool) -> Any:
    """Removes secrets, locations and operational settings, and replaces a file's path with its digest."""
    if isinstance(value, dict):
        portable = {}
        for name, entry in value.items():
            entry_key = f"{key}.{name}"
            is_location = entry_key in _LOCATION_SETTINGS and not (hashes_any_file and _is_file(entry))
            if entry_key not in OPERATIONAL and not is_location:
                portable[str(name)] = _portable_value(entry_key, entry, mask, hashes_any_file)
        return portable
    if isinstance(value, list):
        return [_portable_value(key, entry, mask, hashes_any_file) for entry in value]
    if not isinstance(value, str) or key.rpartition(".")[2] in ("_target_", *GLOB_SETTINGS):
        return value
    if is_secret(key, value):
        return MASK
    path = os.path.expanduser(value)
    if (hashes_any_file or os.path.isabs(path) or key.endswith(("path", "file"))) and _is_file(path):
        return f"{Path(path).name} (content {file_digest(Path(path))})"
    if key in _MODEL_FOLDER_SETTINGS and os.path.isdir(path):
        return f"folder (content {_folder_digest(Path(path))})"
    return mask.mask_with_digest(value)


def _folder_digest(folder: Path) -> str:
    files = [file for file in folder.rglob("[!.]*") if file.is_file() and ".git" not in file.parts]
    return value_digest({file.relative_to(folder).as_posix(): file_digest(file) for file in files})

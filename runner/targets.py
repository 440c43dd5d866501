"""Builds the object that a `_target_` names."""

import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runner.aliases import current_name

BRIDGES = "runner.adapters.bridge"
OUTSIDE_TOOL = f"{BRIDGES}.tool.Tool"
OUTSIDE_AGENT = "runner.execution.outside.agent.OutsideAgent"
VERBATIM = "runner.adapters.renderers.verbatim.Verbatim"
ORACLE = "runner.execution.oracle.Oracle"
RECORDED = "runner.adapters.retrievers.recorded.RecordedSearch"
# The config keys whose values name a class.
CLASS_KEYS = ("_target_", "_source_")


def instantiate(config: Any) -> Any:
    # Hydra's `instantiate` would interpolate `${` again, and add its import time to every arm's cost.
    if isinstance(config, list):
        return [instantiate(entry) for entry in config]
    if not isinstance(config, dict):
        return config
    arguments = {name: instantiate(value) for name, value in config.items() if name != "_target_"}
    if "_target_" not in config:
        return arguments
    return pkgutil.resolve_name(config["_target_"])(**arguments)


def with_current_names(config: Any) -> Any:
    """Replaces each alias of a class with its current name, so that both spellings give the same cell."""
    if isinstance(config, list):
        return [with_current_names(entry) for entry in config]
    if not isinstance(config, dict):
        return config
    updated = {name: with_current_names(value) for name, value in config.items()}
    for key in CLASS_KEYS:
        if isinstance(updated.get(key), str):
            updated[key] = current_name(updated[key])
    return updated


def has_user_class(config: dict[str, Any]) -> bool:
    return any(not str(config[key]).startswith("runner.") for key in CLASS_KEYS if key in config)


def is_metered(config: Any) -> bool:
    """Returns whether the config's class needs access to the cell's model."""
    return isinstance(config, dict) and config.get("metered") is True


@contextmanager
def without_bytecode(target: str) -> Iterator[None]:
    """Writes no bytecode for a user's class, since the file would hide an edit made in the same second."""
    previous = sys.dont_write_bytecode
    sys.dont_write_bytecode = previous or not target.startswith("runner.")
    try:
        yield
    finally:
        sys.dont_write_bytecode = previous


def search_working_folder_last() -> None:
    """Puts the working folder last on the path, so that users' classes are found but shadow no library."""
    cwd = os.getcwd()
    sys.path[:] = [entry for entry in sys.path if entry not in ("", cwd)] + [cwd]

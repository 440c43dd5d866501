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
OUTSIDE_AGENT = "runner.execution.proxy.outside_agent.OutsideAgent"
ORACLE = "runner.execution.oracle.Oracle"
# The keys of a config whose values name a class.
CLASS_KEYS = ("_target_", "_source_")


def instantiate(config: Any) -> Any:
    # Hydra's own would read `${` in resolved text again, and add its import to every arm's cost.
    if isinstance(config, list):
        return [instantiate(entry) for entry in config]
    if not isinstance(config, dict):
        return config
    arguments = {name: instantiate(value) for name, value in config.items() if name != "_target_"}
    return pkgutil.resolve_name(config["_target_"])(**arguments) if "_target_" in config else arguments


def with_current_names(config: Any) -> Any:
    """The config with today's name for each class, so that an old spelling gives the same cell."""
    if isinstance(config, list):
        return [with_current_names(entry) for entry in config]
    if not isinstance(config, dict):
        return config
    updated = {name: with_current_names(value) for name, value in config.items()}
    for key in CLASS_KEYS:
        if isinstance(updated.get(key), str):
            updated[key] = current_name(updated[key])
    return updated


def is_metered(config: Any) -> bool:
    """Whether the class is to be given the cell's model."""
    return isinstance(config, dict) and config.get("metered") is True


@contextmanager
def without_bytecode(target: str) -> Iterator[None]:
    """For importing a user's class: its bytecode file would miss an edit made within the same second."""
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = before or not target.startswith("runner.")
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def search_working_folder_last() -> None:
    """Users' classes are found in the working folder, whose files must not shadow a library."""
    here = os.getcwd()
    sys.path[:] = [entry for entry in sys.path if entry not in ("", here)] + [here]

"""Builds the object that a `_target_` names."""

import os
import pkgutil
import sys
from typing import Any


def instantiate(config: Any) -> Any:
    # Hydra's own would read `${` in resolved text again, and add its import to every arm's cost.
    if isinstance(config, list):
        return [instantiate(entry) for entry in config]
    if not isinstance(config, dict):
        return config
    arguments = {name: instantiate(value) for name, value in config.items() if name != "_target_"}
    return pkgutil.resolve_name(config["_target_"])(**arguments) if "_target_" in config else arguments


def is_metered(config: Any) -> bool:
    """Whether the class is to be given the cell's model."""
    return isinstance(config, dict) and config.get("metered") is True


def search_working_folder_last() -> None:
    """Users' classes are found in the working folder, whose files must not shadow a library."""
    here = os.getcwd()
    sys.path[:] = [entry for entry in sys.path if entry not in ("", here)] + [here]

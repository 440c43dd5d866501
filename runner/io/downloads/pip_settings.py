"""Reads the user's pip settings, so that downloads use the same index as their installs."""

import configparser
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def pip_setting(name: str) -> str | None:
    from_environment = os.environ.get("PIP_" + name.upper().replace("-", "_"))
    if from_environment:
        return from_environment
    parser = configparser.RawConfigParser(strict=False)
    for path in _config_files():
        with suppress(configparser.Error, UnicodeError):
            parser.read(path, encoding="utf-8-sig")
    for section in ("install", "global"):
        for key in (name, name.replace("-", "_")):
            if parser.has_option(section, key):
                return parser.get(section, key)
    return None


def _config_files() -> Iterator[Path]:
    """Yields pip's config files in its own order: a later file overrides an earlier one."""
    explicit_file = os.environ.get("PIP_CONFIG_FILE")
    if explicit_file == os.devnull:
        return
    for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep):
        yield Path(folder, "pip/pip.conf")
    yield Path("/etc/pip.conf")
    yield Path("/Library/Application Support/pip/pip.conf")
    if not (explicit_file and os.path.exists(explicit_file)):
        yield Path.home() / ".pip/pip.conf"
        yield Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "pip/pip.conf")
        yield Path.home() / "Library/Application Support/pip/pip.conf"
    yield Path(sys.prefix, "pip.conf")
    if explicit_file:
        yield Path(explicit_file)

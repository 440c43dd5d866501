"""The user's pip settings, so that downloads go where their installs go."""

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
    """In pip's order: a later file overrides an earlier one."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep):
        yield Path(folder, "pip/pip.conf")
    yield Path("/etc/pip.conf")
    yield Path("/Library/Application Support/pip/pip.conf")
    if not (named and os.path.exists(named)):
        yield Path.home() / ".pip/pip.conf"
        yield Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "pip/pip.conf")
        yield Path.home() / "Library/Application Support/pip/pip.conf"
    yield Path(sys.prefix, "pip.conf")
    if named:
        yield Path(named)

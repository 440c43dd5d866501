"""Keeps an outside agent's logs and patches in `agents/`. They are private, so no cell or export has them."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from runner.io.digests import value_digest

FOLDER = "agents"
UNFINISHED = "unfinished"
_MAX_NAME_LENGTH = 100


def agent_folder(outputs: Path, cell_id: str) -> Path:
    return outputs / FOLDER / cell_id


def unfinished_agent_folder(outputs: Path, cell_id: str) -> Path:
    """All attempts at a key share this folder, since a resumed cell does not run its finished items again."""
    return outputs / FOLDER / f"{cell_id.partition('-')[0]}-{UNFINISHED}"


def save_agent_files(folder: Path, item_id: str, texts: Mapping[str, str]) -> None:
    item_folder = folder / _folder_name(item_id)
    shutil.rmtree(item_folder, ignore_errors=True)
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    for name, text in texts.items():
        path = item_folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))


def _folder_name(item_id: str) -> str:
    """Returns the id itself if every file system takes it, and tells it from other ids."""
    name = re.sub(r"[^a-z0-9._-]|^\.", "_", item_id.lower())[:_MAX_NAME_LENGTH]
    return name if name == item_id else f"{name}-{value_digest(item_id)[:8]}"

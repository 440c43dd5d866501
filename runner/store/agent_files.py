"""Keeps an outside agent's logs and patches in `agents/`. They are private, so no cell or export has them."""

import re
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


def item_folder(folder: Path, item_id: str) -> Path:
    """Its name is the id itself if every file system takes it, and tells it from other ids."""
    name = re.sub(r"[^a-z0-9._-]|^[.-]", "_", item_id.lower())[:_MAX_NAME_LENGTH]
    return folder / (name if name == item_id else f"{name}-{value_digest(item_id)[:8]}")


def save_agent_file(folder: Path, name: str, text: str) -> None:
    """`folder` is an item's."""
    folder.parents[1].mkdir(mode=0o700, exist_ok=True)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="replace"))


def save_outcomes(folder: Path, successes: Mapping[str, float]) -> None:
    """With these, `compare` can read the folder."""
    rows = [f"{item_folder(folder, item).name},{success:g}\n" for item, success in successes.items()]
    (folder / "outcomes.csv").write_text("".join(["instance_id,resolved\n", *rows]), encoding="utf-8")

"""Tags the queries that give their answer away."""

import posixpath
import re
from collections.abc import Iterable


def naming_tags(query: str, documents: Iterable[str]) -> dict[str, str]:
    """A traceback spells a path from another root, so a file's name and its folder are enough."""
    text = query.replace("\\", "/")
    tails = ["/".join(document.split("/")[-2:]) for document in documents]
    modules = [posixpath.splitext(tail)[0].removesuffix("/__init__").replace("/", ".") for tail in tails]
    return {
        "names_gold_path": _holds(text, tails),
        "names_gold_module": _holds(text, [module for module in modules if "." in module]),
    }


def _holds(text: str, names: Iterable[str]) -> str:
    return str(any(re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", text) for name in names)).lower()

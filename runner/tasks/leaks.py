"""Tags queries that give away their answer by naming a gold file or module."""

import posixpath
import re
from collections.abc import Iterable


def naming_tags(query: str, documents: Iterable[str]) -> dict[str, str]:
    text = query.replace("\\", "/")
    # A traceback gives paths from a different root, so only the file's name and its folder have to match.
    short_paths = ["/".join(document.split("/")[-2:]) for document in documents]
    modules = [_module_name(path) for path in short_paths]
    dotted_modules = [module for module in modules if "." in module]
    return {
        "names_gold_path": str(_mentions_any(text, short_paths)).lower(),
        "names_gold_module": str(_mentions_any(text, dotted_modules)).lower(),
    }


def _module_name(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("/__init__").replace("/", ".")


def _mentions_any(text: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", text) for name in names)

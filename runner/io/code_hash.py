"""Digests of source code, so that a change to it is never answered from an old result."""

import ast
import importlib.metadata
import importlib.util
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from runner.aliases import current_name
from runner.errors import InputError
from runner.io.digests import bytes_digest, value_digest
from runner.targets import CLASS_KEYS

# Editing these changes no stored row, so it must not make anyone run or pay for a cell again. Every
# other file of the runner is in every cell's key.
_NOT_MEASURING = (
    # In a wheel these lie inside the runner. An arm's code and config are in its own cells' keys.
    "adapters",
    "conf",
    "specs",
    # These read stored results.
    "analysis",
    "cli",
    "report",
    "trajectories/usage_logs.py",
    # Prices, and the rules and descriptions by which stored scores are judged and shown.
    "models/prices.py",
    "evaluation/metrics.py",
    "evaluation/rules.py",
    "evaluation/scorecard.py",
    "launcher/spec_rules.py",
    "tasks/scorecards.py",
)
_ADAPTERS = "runner.adapters"
_INSTALLED = {"site-packages", "dist-packages"}
# New prices must not make anyone pay for a cell again.
_PRICE_TABLE = "genai-prices"


def _source_digest(path: Path) -> str:
    return bytes_digest(path.read_bytes().replace(b"\r\n", b"\n"))


@cache
def measuring_code() -> str:
    """One digest of all the runner's files that can change a result."""
    root = Path(__file__).parents[1]
    digests = {}
    for path in (*root.rglob("*.py"), *root.rglob("*.yaml")):
        relative = path.relative_to(root)
        if not any(relative.is_relative_to(excluded) for excluded in _NOT_MEASURING):
            digests[relative.as_posix()] = _source_digest(path)
    return value_digest(digests)


@cache
def library_versions() -> dict[str, str]:
    """The installed version of each library that ctxbench requires."""
    requirements = (line for line in importlib.metadata.requires("ctxbench") or () if "extra ==" not in line)
    names = sorted(re.split(r"[^\w.-]", line)[0].lower() for line in requirements)
    return {name: importlib.metadata.version(name) for name in names if name != _PRICE_TABLE}


def targets_in(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        yield from (str(config[key]) for key in CLASS_KEYS if key in config)
        config = list(config.values())
    if isinstance(config, list):
        for entry in config:
            yield from targets_in(entry)


def target_code(target: str) -> dict[str, str]:
    """A digest for the target's module and each module it imports; a version for each library.

    Nothing is imported: an arm's code runs in its own process only.
    """
    target = current_name(target)
    if next(_modules(target), None) is None:
        raise InputError(f"_target_ {target!r}: no such module here or on the Python path")
    home = target.partition(".")[0]
    found: dict[str, str] = {}
    pending = [target]
    while pending:
        for name, path in _modules(pending.pop()):
            top = name.partition(".")[0]
            is_measuring = top == "runner" and not name.startswith(_ADAPTERS)
            if name in found or is_measuring or top in sys.stdlib_module_names:
                continue
            if top not in (home, "runner") and _INSTALLED & set(path.parts):
                found[top] = _installed_version(top)
                break
            found[name] = _source_digest(path)
            if home == "runner":
                # Our adapters keep their tree-sitter queries beside them.
                found |= {f"{name}:{q.name}": _source_digest(q) for q in path.parent.glob("*.scm")}
            if path.suffix == ".py":
                pending += _imports(name, path.name == "__init__.py", path.read_bytes())
    return found


def own_files(targets: Iterable[str]) -> dict[str, bytes]:
    """The user's modules that these need and no package installs, by their paths from an import root."""
    files = {}
    for name in (
        name for target in targets if not target.startswith("runner.") for name in target_code(target)
    ):
        for module, path in _modules(name):
            if not module.startswith(_ADAPTERS) and not _INSTALLED & set(path.parts):
                depth = module.count(".") + 1 + (path.name == "__init__.py")
                files["/".join(path.parts[-depth:])] = path.read_bytes()
    return files


def _modules(dotted: str) -> Iterator[tuple[str, Path]]:
    """The files that importing `dotted` runs, outermost first."""
    root = _ADAPTERS if dotted.startswith(_ADAPTERS + ".") else dotted.partition(".")[0]
    try:
        spec = importlib.util.find_spec(root)
    except (ImportError, ValueError):
        return
    if spec is None:
        return
    if spec.origin and spec.has_location:
        yield root, Path(spec.origin)
    name, folders = root, [Path(folder) for folder in spec.submodule_search_locations or ()]
    for part in dotted.removeprefix(root).split(".")[1:]:
        name = f"{name}.{part}"
        for folder in folders:
            files = (folder / part / "__init__.py", *folder.glob(f"{part}.*so"), folder / f"{part}.py")
            yield from [(name, file) for file in files if file.is_file()][:1]
        folders = [folder / part for folder in folders if (folder / part).is_dir()]


@cache
def _imports(name: str, is_package: bool, source: bytes) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        # The arm's own process will report it.
        return []
    package = name.split(".") if is_package else name.split(".")[:-1]
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            imported += [".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names]
    return imported


@cache
def _installed_version(top: str) -> str:
    try:
        return importlib.metadata.version(top)
    except importlib.metadata.PackageNotFoundError:
        pass
    # Slow, so kept for the few whose import name is not their package's name.
    if top == "sklearn":
        return importlib.metadata.version("scikit-learn")
    names = importlib.metadata.packages_distributions().get(top, ())
    return " ".join(sorted({importlib.metadata.version(name) for name in names}))

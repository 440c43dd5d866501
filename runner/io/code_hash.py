"""Digests of source code. They go into a cell's key, so that edited code never reuses an old result."""

import ast
import importlib.metadata
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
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
    # A wheel installs these inside the runner. An arm's code and config are only in its own cells' keys.
    "adapters",
    "conf",
    "specs",
    # These read stored results.
    "analysis",
    "cli",
    "report",
    # These price, judge and describe stored scores.
    "models/prices.py",
    "models/metering/row_prices.py",
    "evaluation/metrics.py",
    "evaluation/rules.py",
    "evaluation/scorecard.py",
    "evaluation/workload.py",
    "launcher/expected_usage.py",
    "launcher/looks.py",
    "launcher/questions.py",
    "launcher/spec_rules.py",
    "tasks/scorecards.py",
)
_ADAPTERS = "runner.adapters"
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
# These only price and draw results. They are left out of the key, so that upgrading one runs no cell again.
_NOT_MEASURING_LIBRARIES = ("genai-prices", "matplotlib", "textalloc")


def _source_digest(path: Path | str) -> str:
    with open(path, "rb") as file:
        return bytes_digest(file.read().replace(b"\r\n", b"\n"))


@cache
def measuring_code() -> str:
    """Returns one digest of all the runner's files that can change a result."""
    root = Path(__file__).parents[1]
    digests = {}
    for folder, subfolders, files in os.walk(root):
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        subfolders[:] = [name for name in subfolders if prefix + name not in _NOT_MEASURING]
        for name in files:
            if name.endswith((".py", ".yaml")) and prefix + name not in _NOT_MEASURING:
                digests[prefix + name] = _source_digest(os.path.join(folder, name))
    return value_digest(digests)


@cache
def library_versions() -> dict[str, str]:
    """Returns the installed version of each library that ctxbench requires."""
    requirements = importlib.metadata.requires("ctxbench") or []
    names = sorted(re.split(r"[^\w.-]", line)[0].lower() for line in requirements if "extra ==" not in line)
    return {name: importlib.metadata.version(name) for name in names if name not in _NOT_MEASURING_LIBRARIES}


def targets_in(config: Any) -> Iterator[str]:
    """Yields the name of every class that the config refers to, at any depth."""
    if isinstance(config, dict):
        yield from (str(config[key]) for key in CLASS_KEYS if key in config)
        config = list(config.values())
    if isinstance(config, list):
        for entry in config:
            yield from targets_in(entry)


def target_code(target: str) -> dict[str, str]:
    """Returns a digest for the target's module and each module it imports, and a version for each library.

    Nothing is imported, because an arm's code must run only in its own process.
    """
    target = current_name(target)
    if next(_module_files(target), None) is None:
        raise InputError(f"_target_ {target!r}: no such module in the working folder or on the Python path")
    target_package = target.partition(".")[0]
    digests: dict[str, str] = {}
    # Many imports lead through the same folders. The next call lists them again, and so sees new files.
    list_folder = cache(_list_folder)
    query_digest = cache(_source_digest)
    pending = [target]
    while pending:
        imported = pending.pop()
        package = imported.partition(".")[0]
        is_runner_code = package == "runner" and not imported.startswith(_ADAPTERS)
        if is_runner_code or package in sys.stdlib_module_names:
            continue
        for name, path in _module_files(imported, list_folder):
            if name in digests or name == "runner":
                continue
            if package not in (target_package, "runner") and _is_installed(path):
                digests[package] = _installed_version(package)
                break
            digests[name] = _source_digest(path)
            if target_package == "runner":
                # The built-in adapters keep their tree-sitter queries in the same folder.
                for file in list_folder(path.parent):
                    if file.endswith(".scm"):
                        digests[f"{name}:{file}"] = query_digest(path.parent / file)
            if path.suffix == ".py":
                pending += imported_names(name, path.name == "__init__.py", path.read_bytes())
    return digests


def user_module_files(targets: Iterable[str]) -> dict[str, bytes]:
    """Returns the source of the uninstalled modules that the targets need, by path from the import root."""
    files = {}
    for target in targets:
        if target.startswith("runner."):
            continue
        for name in target_code(target):
            for module, path in _module_files(name):
                if not module.startswith(_ADAPTERS) and not _is_installed(path):
                    files[_path_from_import_root(module, path)] = path.read_bytes()
    return files


def _is_installed(path: Path) -> bool:
    return not _INSTALL_FOLDERS.isdisjoint(path.parts)


def _path_from_import_root(module: str, path: Path) -> str:
    depth = module.count(".") + 1
    if path.name == "__init__.py":
        depth += 1
    return "/".join(path.parts[-depth:])


def _list_folder(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _module_files(
    dotted_name: str, list_folder: Callable[[Path], list[str]] = _list_folder
) -> Iterator[tuple[str, Path]]:
    """Yields the name and file of each module that importing `dotted_name` would run, outermost first."""
    root = _ADAPTERS if dotted_name.startswith(_ADAPTERS + ".") else dotted_name.partition(".")[0]
    try:
        spec = importlib.util.find_spec(root)
    except (ImportError, ValueError):
        return
    if spec is None:
        return
    if spec.origin and spec.has_location:
        yield root, Path(spec.origin)
    name = root
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    for part in dotted_name.removeprefix(root).split(".")[1:]:
        name = f"{name}.{part}"
        for folder in folders:
            entries = list_folder(folder)
            package = [f"{part}/__init__.py"] if part in entries else []
            extensions = [entry for entry in entries if entry.startswith(f"{part}.") and entry.endswith("so")]
            for file in (*package, *extensions, f"{part}.py"):
                if os.path.isfile(f"{folder}/{file}"):
                    yield name, folder / file
                    break
        folders = [folder / part for folder in folders if part in list_folder(folder)]


@cache
def imported_names(name: str, is_package: bool, source: bytes) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        # The arm's own process will report the syntax error.
        return []
    package = name.split(".") if is_package else name.split(".")[:-1]
    imported = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            if node.module:
                base = [*base, node.module]
            imported += [".".join([*base, alias.name]) for alias in node.names]
    return imported


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Unlike `ast.walk`, skips the expressions, which are most of a tree and hold no import."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield child
            yield from _statements(child)


@cache
def _installed_version(import_name: str) -> str:
    try:
        return importlib.metadata.version(import_name)
    except importlib.metadata.PackageNotFoundError:
        pass
    # The import name differs from the distribution's. Searching is slow, so the common case comes first.
    if import_name == "sklearn":
        return importlib.metadata.version("scikit-learn")
    names = importlib.metadata.packages_distributions().get(import_name, ())
    return " ".join(sorted({importlib.metadata.version(name) for name in names}))

"""Finds the local files that a setting names, wherever in its text they are."""

import logging
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from runner.io.code_hash import imported_names
from runner.io.folders import output_folder

log = logging.getLogger(__name__)

MAX_FOLDER_FILES = 5000

# What stands around a path in a shell script, a flag, a list of paths, JSON or TOML.
_SEPARATORS = re.compile(r"""[\s'"`=,:;@()\[\]<>|&]+""")
_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s|sh|bash|zsh|rb|pl|php|lua|awk|sed|jq|jar|wasm|so|md)$")
_MODULE_SUFFIXES = ("", ".py", ".js", ".mjs", ".cjs", ".ts")
_MAX_MODULE_BYTES = 1 << 20
_RELATIVE_IMPORT = re.compile(r"""\b(?:from|import|require)[\s(]*["'](\.\.?/[\w./-]{1,200})["']""")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")


def named_files(text: str) -> list[Path]:
    """Returns the files that the text names, and the scripts in the folders that it names.

    A folder's other files are left out, since it may be where the tool keeps its index or its logs.
    """
    text = text.replace("{here}", os.getcwd())
    flag_value = text.partition("=")[2]
    whole_paths = [text, flag_value, *text.split(os.pathsep), *flag_value.split(os.pathsep)]
    words = [*whole_paths, *_SEPARATORS.split(text), *re.findall(r'"([^"]+)"', text)]
    with suppress(ValueError):
        for word in shlex.split(text):
            words += [word, word.partition("=")[2]]
    files = [Path(word) for word in map(os.path.expanduser, dict.fromkeys(words)) if os.path.isfile(word)]
    # In running text, a word such as `src/` or `/tmp` is not the tool's own folder.
    for path in map(os.path.expanduser, dict.fromkeys(whole_paths)):
        if _is_tools_folder(path):
            files += _scripts_in(path)
    return [file for file in dict.fromkeys(files) if os.access(file, os.R_OK)]


def with_local_imports(files: Iterable[Path]) -> list[Path]:
    """Adds the Python and JavaScript modules that the files import from beside themselves."""
    found = list(dict.fromkeys(files))
    seen = {file.resolve() for file in found}
    for file in found:
        for module in _imported_files(file.resolve()):
            if module.is_file() and module.resolve() not in seen:
                seen.add(module.resolve())
                found.append(module)
    return found


def _imported_files(file: Path) -> Iterator[Path]:
    if file.suffix not in _MODULE_SUFFIXES or file.stat().st_size > _MAX_MODULE_BYTES:
        return
    source = file.read_bytes()
    if file.suffix in ("", ".py"):
        for name in imported_names(file.stem, False, source):
            parts = name.split(".")
            # A module inside a package may import from the folder that holds the package.
            for start, depth in product((file.parent, file.parent.parent), range(1, len(parts) + 1)):
                if start == file.parent or parts[0] == file.parent.name:
                    path = start.joinpath(*parts[:depth])
                    yield from (Path(f"{path}.py"), path / "__init__.py")
    for path_text in _RELATIVE_IMPORT.findall(source.decode(errors="replace")):
        yield from (file.parent / f"{path_text}{suffix}" for suffix in (*_MODULE_SUFFIXES, "/index.js"))


def is_script(path: Path) -> bool:
    """Whether a file is code or instructions, which a tool reads and does not write."""
    return _SCRIPT.search(path.name) is not None or os.access(path, os.X_OK)


def _is_tools_folder(path: str) -> bool:
    if os.sep not in path or not os.path.isdir(path):
        return False
    shared_folders = (os.sep, os.path.expanduser("~"), tempfile.gettempdir(), "/tmp", *os.get_exec_path())
    return os.path.realpath(path) not in map(os.path.realpath, shared_folders)


def _scripts_in(folder: str) -> list[Path]:
    files = list(islice(_walk(folder), MAX_FOLDER_FILES + 1))
    if len(files) > MAX_FOLDER_FILES:
        log.warning(
            "%s has over %s files, too many to watch; after editing one, pass force=true",
            folder,
            f"{MAX_FOLDER_FILES:,}",
        )
        return []
    return [file for file in files if file.is_file() and is_script(file)]


def _walk(folder: str) -> Iterator[Path]:
    outputs = output_folder()
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".")
            and name not in _SKIPPED_FOLDERS
            and Path(parent, name).absolute() != outputs
        )
        yield from (Path(parent, name) for name in sorted(names))

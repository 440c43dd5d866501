"""Finds the module that an import refers to, following each language's rules."""

import posixpath

from .codebase import Codebase, last_segment
from .imports import go_package, module_path


class ModuleFinder:
    def __init__(self, code: Codebase) -> None:
        self._code = code

    def find(self, path: str, importer: str) -> list[str]:
        """Returns module paths from the corpus root. The list is empty for another project's module."""
        language = self._code.files[importer].language
        if path.startswith("/"):
            return [path] if path == "/" or path in self._code.folders else []
        if language == "rust":
            return self._find_rust(path, importer)
        if language == "go":
            return self._find_go(path)
        same_name = self._code.by_last_segment.get(last_segment(path), ())
        candidates = [module for module in same_name if module.endswith(f"/{path}")]
        if language == "java":
            # One package may be spread over several source folders.
            return sorted(candidates)
        if language == "python":
            candidates = [module for module in candidates if self._is_importable_as(module, path, importer)]
        return _nearest(candidates, importer)

    def _is_importable_as(self, module: str, path: str, importer: str) -> bool:
        """A Python import root is never itself a package, so `import json` cannot mean `pkg/json.py`."""
        root = module.removesuffix(f"/{path}")
        if not root:
            return True
        if root in self._code.modules:
            return False
        return f"/{importer}".startswith(f"{root}/") or module in self._code.modules

    def _find_go(self, path: str) -> list[str]:
        """An import path is the Go module's name, which only go.mod records, followed by a folder."""
        segments = path.split("/")
        # A first segment without a dot is the standard library, or a local module with a one-word name.
        has_domain = "." in segments[0]
        prefix_lengths = range(len(segments)) if has_domain else range(1, min(2, len(segments)))
        for length in prefix_lengths:
            folder = "/" + "/".join(segments[length:])
            if folder in self._code.modules:
                return [folder]
        if has_domain:
            # The package in the root folder can only be recognised by its name.
            package = go_package(path)
            for document in self._code.modules.get("/", ()):
                for statement in self._code.files[document].imports:
                    if not statement.alias and statement.name == package:
                        return ["/"]
        return []

    def _find_rust(self, path: str, importer: str) -> list[str]:
        module = module_path(importer, "rust")
        segments = path.split("/")
        first = segments[0]
        if first == "crate":
            module = self._crate_root(importer)
        elif first not in ("self", "super") and posixpath.join(module, first) not in self._code.folders:
            # The path starts with the name of another crate.
            roots = [f"{folder}/src" for folder in self._code.by_last_segment.get(first, ())]
            nearest = _nearest([root for root in roots if root in self._code.modules], importer)
            if not nearest:
                return []
            module = nearest[0]
            segments = segments[1:]
        for segment in segments:
            if segment == "super":
                module = posixpath.dirname(module)
            elif segment not in ("crate", "self"):
                module = posixpath.join(module, segment)
        return [module] if module == "/" or module in self._code.folders else []

    def _crate_root(self, importer: str) -> str:
        crate, separator, _ = f"/{importer}".rpartition("/src/")
        if separator:
            return f"{crate}/src"
        folder = posixpath.dirname(importer)
        while folder:
            if any(posixpath.join(folder, name) in self._code.files for name in ("lib.rs", "main.rs")):
                break
            folder = posixpath.dirname(folder)
        return f"/{folder}"


def common_prefix_length(one: str, other: str) -> int:
    """Counts the leading segments that two paths share."""
    return len(posixpath.commonprefix([one.split("/"), other.split("/")]))


def _nearest(paths: list[str], importer: str) -> list[str]:
    def distance(path: str) -> tuple[int, int, str]:
        return -common_prefix_length(path, f"/{importer}"), path.count("/"), path

    return [min(paths, key=distance)] if paths else []

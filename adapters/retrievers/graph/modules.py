"""Finds the module that an import names, by each language's rules."""

import posixpath

from .codebase import Codebase, last_step
from .imports import go_package, module_path


class Modules:
    """Its answers hold until the codebase changes."""

    def __init__(self, code: Codebase) -> None:
        self._code = code

    def find(self, path: str, importer: str) -> list[str]:
        """Module paths from the corpus root. None means that it is another project's."""
        language = self._code.files[importer].language
        if path.startswith("/"):
            return [path] if path == "/" or path in self._code.folders else []
        if language == "rust":
            return self._rust(path, importer)
        if language == "go":
            return self._go(path)
        found = [
            full for full in self._code.by_last_step.get(last_step(path), ()) if full.endswith(f"/{path}")
        ]
        if language == "java":
            # One package may lie in several source folders.
            return sorted(found)
        if language == "python":
            found = [
                full for full in found if self._is_python_root(full.removesuffix(f"/{path}"), full, importer)
            ]
        return _nearest(found, importer)

    def _is_python_root(self, root: str, full: str, importer: str) -> bool:
        """No package lies inside another, so `import json` is never `pkg/json.py`."""
        is_above = f"/{importer}".startswith(f"{root}/")
        return not root or (root not in self._code.modules and (is_above or full in self._code.modules))

    def _go(self, path: str) -> list[str]:
        """A package's path is its module's, which only go.mod knows, and then its folder's."""
        steps = path.split("/")
        # Only the standard library has no dot in its first step; a local module may have none either.
        firsts = range(len(steps)) if "." in steps[0] else range(1, min(2, len(steps)))
        found = next((f for n in firsts if (f := "/" + "/".join(steps[n:])) in self._code.modules), None)
        if found is None and "." in steps[0]:
            # The module's root is known by the name of its package.
            own = (
                i.name
                for d in self._code.modules.get("/", ())
                for i in self._code.files[d].imports
                if not i.alias
            )
            found = "/" if go_package(path) in own else None
        return [found] if found else []

    def _rust(self, path: str, importer: str) -> list[str]:
        at, steps = module_path(importer, "rust"), path.split("/")
        if steps[0] == "crate":
            head, source, _ = f"/{importer}".rpartition("/src/")
            at = f"{head}/src" if source else self._crate_root(importer)
        elif steps[0] not in ("self", "super") and posixpath.join(at, steps[0]) not in self._code.folders:
            crates = [
                f"{c}/src"
                for c in self._code.by_last_step.get(steps[0], ())
                if f"{c}/src" in self._code.modules
            ]
            at = "".join(_nearest(crates, importer))
            steps[0] = "self"
        for step in steps if at else ():
            at = (
                posixpath.dirname(at)
                if step == "super"
                else at
                if step in ("crate", "self")
                else posixpath.join(at, step)
            )
        return [at] if at == "/" or at in self._code.folders else []

    def _crate_root(self, importer: str) -> str:
        folder = posixpath.dirname(importer)
        while folder and not any(
            posixpath.join(folder, f) in self._code.files for f in ("lib.rs", "main.rs")
        ):
            folder = posixpath.dirname(folder)
        return f"/{folder}"


def shared_steps(one: str, other: str) -> int:
    return len(posixpath.commonprefix([one.split("/"), other.split("/")]))


def _nearest(paths: list[str], importer: str) -> list[str]:
    def distance(path: str) -> tuple[int, int, str]:
        return -shared_steps(path, f"/{importer}"), path.count("/"), path

    return [min(paths, key=distance)] if paths else []

"""A tool's own folders: a copy of the corpus, a home and a place for temporary files."""

import json
import os
import re
import shutil
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from runner.contract import Corpus

from .templates import fill

# By which the launcher finds a process that has left the tool's tree.
_MARK = "CTXBENCH_WORKER"


class ToolWorkspace:
    def __init__(self, folder: Path, declared: Mapping[str, Any]) -> None:
        self._folder, self._declared = folder.resolve(), declared
        self.root = self._folder / "repo"
        places = {
            "root": self.root,
            "home": self._folder / "home",
            "tmp": self._folder / "tmp",
            "here": Path.cwd(),
        }
        self.values: dict[str, Any] = {name: str(path) for name, path in places.items()}
        self.values["port"] = _free_port() if "{port}" in str(declared) else 0
        # When each file that is not the tool's own was written.
        self._ours: dict[str, int] = {}

    @property
    def environment(self) -> dict[str, str]:
        passed = {n: os.environ[n] for n in (_MARK, *self._declared.get("pass_env", ())) if n in os.environ}
        # The tool starts in another folder, where a relative entry would mean something else.
        path = os.pathsep.join(map(os.path.abspath, os.get_exec_path()))
        own = {
            name: as_text(value) for name, value in fill(self._declared.get("env", {}), self.values).items()
        }
        return {"PATH": path, "HOME": self.values["home"], "TMPDIR": self.values["tmp"]} | passed | own

    def lay_out(self, corpus: Corpus) -> None:
        for name in ("root", "home", "tmp"):
            os.makedirs(self.values[name], exist_ok=True)
        for name, text in self._declared.get("home", {}).items():
            self._put(self._folder / "home" / name, str(fill(text, self.values)))
        self.write(corpus, (document.id for document in corpus))

    def write(self, corpus: Corpus, changed: Iterable[str]) -> None:
        # Removals first: a file may give way to a folder of its name.
        for name in sorted(changed, key=corpus.__contains__):
            if name.startswith("/") or ".." in PurePosixPath(name).parts or "\0" in name:
                raise ValueError(
                    f"the document id {name!r} is no path inside a folder, and a tool needs files"
                )
            path = self.root / name
            if name in corpus:
                if path.is_dir():
                    shutil.rmtree(path)
                self._put(path, corpus[name].text)
            else:
                path.unlink(missing_ok=True)

    def adopt(self, corpus: Corpus) -> None:
        """Take over the folders that an earlier process laid out."""
        seeded = (self._folder / "home" / name for name in self._declared.get("home", ()))
        for path in (*(self.root / document.id for document in corpus), *seeded):
            if path.exists():
                self._ours[str(path)] = path.stat().st_mtime_ns

    def _put(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self._ours[str(path)] = path.stat().st_mtime_ns

    def footprint(self) -> dict[str, int]:
        """The size of each file that the tool has written or changed."""
        sizes = {}
        for folder, _, names in os.walk(self._folder):
            for path in (os.path.join(folder, name) for name in names):
                try:
                    found = os.lstat(path)
                except OSError:
                    continue
                if self._ours.get(path) != found.st_mtime_ns:
                    sizes[os.path.relpath(path, self._folder)] = found.st_size
        return dict(sorted(sizes.items()))

    def anonymised(self, text: str) -> str:
        """As if the folders were /repo, /home and /tmp, so that no count depends on where they really are."""
        uri = self._folder.as_uri().removeprefix("file://")
        for spelling in dict.fromkeys((str(self._folder), uri, json.dumps(str(self._folder))[1:-1])):
            text = text.replace(f"{spelling}/", "/").replace(spelling.replace("/", "\\/") + "\\/", "\\/")
        # Tools also make names out of the path, as in `-tmp-ctxbench-x1-repo`.
        steps = map(re.escape, re.findall(r"[^\W_]+", str(self._folder)))
        return re.sub(r"[\W_]{1,3}".join(steps), "scratch", text, flags=re.IGNORECASE)

    def real(self, value: Any) -> Any:
        """With each path as the tool knows it."""
        if isinstance(value, dict):
            return {name: self.real(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return list(map(self.real, value))
        return f"{self._folder}{value}" if isinstance(value, str) and re.match(r"/repo\b", value) else value


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])

"""A workspace on disk, for as long as a command needs it."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from runner.contract import Corpus
from runner.corpora.collector import MAX_FILE_BYTES, as_id
from runner.errors import CellFailed
from runner.execution.agent.workspace import ROOT, is_plain_path
from runner.io.process_tree import WORKER_VARIABLE, helper_processes
from runner.io.scratch import outside_any_repository
from runner.io.text import decode

_NOT_READ = (".git", ".venv", "__pycache__", ".pytest_cache")
_POLL_SECONDS = 0.05
_MAX_OUTPUT_BYTES = 16 << 20


@dataclass(frozen=True)
class CommandResult:
    # None if it was stopped.
    code: int | None
    output: str
    errors: str = ""


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.root, self.home = folder / "repo", folder / "home"
        self._folder = folder
        for made in (self.root, self.home, folder / "tmp"):
            made.mkdir()

    def write(self, texts: Mapping[str, str]) -> None:
        if bad := next((name for name in texts if not is_plain_path(name)), None):
            raise CellFailed(f"the document id {bad!r} is no path inside a folder, and a command needs files")
        for folder in {name.rpartition("/")[0] for name in texts}:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (self.root / name).write_bytes(text.encode())
            # A corpus keeps no modes.
            if text.startswith("#!"):
                (self.root / name).chmod(0o755)

    def read(self) -> dict[str, str]:
        """Its text files. A link is not followed, since it may lead out."""
        texts = {}
        for folder, inner, names in os.walk(self.root):
            inner[:] = [name for name in inner if name not in _NOT_READ]
            for path in (Path(folder, name) for name in names):
                is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES
                if is_plain and (text := decode(path.read_bytes())) is not None:
                    texts[as_id(path.relative_to(self.root).as_posix())] = text
        return texts

    def run(
        self,
        argv: Sequence[str],
        seconds: float,
        check: Callable[[], None],
        environment: Mapping[str, str] | None = None,
        given: str = "",
        keeps_errors_apart: bool = False,
    ) -> CommandResult:
        """With none of the user's variables but PATH. All that it started is ended with it."""
        mark = secrets.token_hex(16)
        own = {
            "HOME": str(self.home),
            "TMPDIR": str(self._folder / "tmp"),
            "LANG": "C.UTF-8",
            WORKER_VARIABLE: mark,
        }
        path = os.pathsep.join(map(os.path.abspath, os.get_exec_path()))
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            stdin.write(given.encode())
            stdin.seek(0)
            try:
                child = subprocess.Popen(
                    argv,
                    cwd=self.root,
                    env={"PATH": path, "PYTHONHASHSEED": "0", **own, **(environment or {})},
                    stdin=stdin,
                    stdout=out,
                    stderr=err if keeps_errors_apart else out,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise CellFailed(f"{argv[0]} could not be started: {error}") from error
            code, deadline = None, time.monotonic() + seconds
            try:
                while code is None and time.monotonic() < deadline:
                    check()
                    with suppress(subprocess.TimeoutExpired):
                        code = child.wait(_POLL_SECONDS)
                    if max(os.fstat(file.fileno()).st_size for file in (out, err)) > _MAX_OUTPUT_BYTES:
                        break
            finally:
                _end(child, mark)
            texts = (
                os.pread(file.fileno(), _MAX_OUTPUT_BYTES, 0).decode(errors="replace") for file in (out, err)
            )
            return CommandResult(code, *map(self.anonymised, texts))

    def anonymised(self, text: str) -> str:
        return text.replace(str(self.root), ROOT).replace(str(self._folder), "")


def _end(child: "subprocess.Popen[bytes]", mark: str) -> None:
    for process in helper_processes(child.pid, mark):
        with suppress(psutil.Error):
            process.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


@contextmanager
def checked_out(corpus: Corpus, more: Mapping[str, str] | None = None) -> Iterator[Checkout]:
    folder = outside_any_repository()
    try:
        checkout = Checkout(folder)
        checkout.write({document.id: document.text for document in corpus} | dict(more or {}))
        yield checkout
    finally:
        shutil.rmtree(folder, ignore_errors=True)

"""Writes a workspace to a temporary folder, so that commands can run in it."""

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
from typing import IO

import psutil

from runner.contract import Corpus
from runner.corpora.collector import MAX_FILE_BYTES, as_id
from runner.errors import CellFailed
from runner.execution.agent.workspace import ROOT, is_plain_path
from runner.io.process_tree import WORKER_VARIABLE, helper_processes
from runner.io.scratch import make_scratch_folder
from runner.io.text import decode

_SKIPPED_FOLDERS = (".git", ".venv", "__pycache__", ".pytest_cache")
_POLL_SECONDS = 0.05
_MAX_OUTPUT_BYTES = 16 << 20


@dataclass(frozen=True)
class CommandResult:
    # The exit code, or None if the command was killed for running too long or printing too much.
    code: int | None
    output: str
    errors: str = ""


class Checkout:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.root = folder / "repo"
        self.home = folder / "home"
        self._tmp = folder / "tmp"
        for subfolder in (self.root, self.home, self._tmp):
            subfolder.mkdir()

    def write(self, texts: Mapping[str, str]) -> None:
        invalid_id = next((name for name in texts if not is_plain_path(name)), None)
        if invalid_id:
            raise CellFailed(
                f"the document id {invalid_id!r} is not a valid relative path; "
                "rename it, because running a command writes each document to a file"
            )
        for folder in {name.rpartition("/")[0] for name in texts}:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (self.root / name).write_bytes(text.encode())
            # A corpus does not record file modes, so a script is recognised by its first line.
            if text.startswith("#!"):
                (self.root / name).chmod(0o755)

    def read(self) -> dict[str, str]:
        """Returns the text files. Symbolic links are skipped, since they may point outside the checkout."""
        texts = {}
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = [name for name in subfolders if name not in _SKIPPED_FOLDERS]
            for name in names:
                path = Path(folder, name)
                if not path.is_file() or path.is_symlink() or path.stat().st_size > MAX_FILE_BYTES:
                    continue
                text = decode(path.read_bytes())
                if text is not None:
                    texts[as_id(path.relative_to(self.root).as_posix())] = text
        return texts

    def run(
        self,
        argv: Sequence[str],
        seconds: float,
        check: Callable[[], None],
        environment: Mapping[str, str] | None = None,
        stdin_text: str = "",
        separate_stderr: bool = False,
    ) -> CommandResult:
        """Runs a command, and then kills every process that it started.

        The command inherits none of the user's environment variables except PATH.
        """
        # Descendants inherit this marker, which is how they are found afterwards.
        marker = secrets.token_hex(16)
        variables = {
            "PATH": os.pathsep.join(map(os.path.abspath, os.get_exec_path())),
            "PYTHONHASHSEED": "0",
            "HOME": str(self.home),
            "TMPDIR": str(self._tmp),
            "LANG": "C.UTF-8",
            WORKER_VARIABLE: marker,
            **(environment or {}),
        }
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(stdin_text.encode())
            stdin.seek(0)
            try:
                child = subprocess.Popen(
                    argv,
                    cwd=self.root,
                    env=variables,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr if separate_stderr else stdout,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise CellFailed(f"{argv[0]} could not be started: {error}") from error
            try:
                code = _wait_for_exit(child, seconds, check, (stdout, stderr))
            finally:
                _kill_process_tree(child, marker)
            return CommandResult(code, self._read_output(stdout), self._read_output(stderr))

    def _read_output(self, file: IO[bytes]) -> str:
        content = os.pread(file.fileno(), _MAX_OUTPUT_BYTES, 0)
        return self.anonymised(content.decode(errors="replace"))

    def anonymised(self, text: str) -> str:
        """Hides the temporary folder's path, which differs from run to run."""
        return text.replace(str(self.root), ROOT).replace(str(self._folder), "")


def _wait_for_exit(
    child: "subprocess.Popen[bytes]", seconds: float, check: Callable[[], None], outputs: Sequence[IO[bytes]]
) -> int | None:
    """Returns the exit code, or None if the command is still running at the time or output limit."""
    code = None
    deadline = time.monotonic() + seconds
    while code is None and time.monotonic() < deadline:
        check()
        with suppress(subprocess.TimeoutExpired):
            code = child.wait(_POLL_SECONDS)
        if any(os.fstat(file.fileno()).st_size > _MAX_OUTPUT_BYTES for file in outputs):
            break
    return code


def _kill_process_tree(child: "subprocess.Popen[bytes]", marker: str) -> None:
    for process in helper_processes(child.pid, marker):
        with suppress(psutil.Error):
            process.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


@contextmanager
def checked_out(corpus: Corpus, extra_files: Mapping[str, str] | None = None) -> Iterator[Checkout]:
    folder = make_scratch_folder()
    try:
        checkout = Checkout(folder)
        checkout.write({document.id: document.text for document in corpus} | dict(extra_files or {}))
        yield checkout
    finally:
        shutil.rmtree(folder, ignore_errors=True)

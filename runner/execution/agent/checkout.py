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
from pathlib import Path, PurePosixPath
from typing import IO

import psutil

from runner.contract import Corpus
from runner.corpora.collector import MAX_FILE_BYTES, as_id
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.corpora.tree import EXECUTABLE, LINK, REGULAR, File
from runner.errors import CellFailed
from runner.execution.agent.git_repository import GitRepository
from runner.execution.agent.workspace import ROOT, Workspace, is_plain_path
from runner.io.process_tree import WORKER_VARIABLE, helper_processes
from runner.io.scratch import make_scratch_folder
from runner.io.text import decode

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
        self._repository: GitRepository | None = None
        self._changed_paths: set[str] = set()
        for subfolder in (self.root, self.home, self._tmp):
            subfolder.mkdir()

    def write(self, texts: Mapping[str, str]) -> None:
        self.write_files({name: _as_file(text) for name, text in texts.items()})

    def write_files(self, files: Mapping[str, File]) -> None:
        invalid_id = next((name for name in files if not is_plain_path(name)), None)
        if invalid_id:
            raise CellFailed(
                f"the document id {invalid_id!r} is not a valid relative path; "
                "rename it, because running a command writes each document to a file"
            )
        for folder in {name.rpartition("/")[0] for name in files}:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        # Links come last, so that nothing is written through one. The rest go by name, so that their
        # times do not show which was edited.
        for name, file in sorted(files.items(), key=lambda item: (item[1].mode == LINK, item[0])):
            path = self.root / name
            if file.mode == LINK:
                path.symlink_to(os.fsdecode(file.data))
                continue
            path.write_bytes(file.data)
            if file.mode == EXECUTABLE:
                path.chmod(0o755)

    def start_repository(self, files: Mapping[str, File], git_dir: Path) -> None:
        self._repository = GitRepository(self.root, git_dir, files)

    def changes(self) -> dict[str, str | None]:
        """Returns the text files that were added, changed or deleted (None), committed or not.

        A file that an earlier call returned is returned again, so that undoing an edit is seen too.
        """
        assert self._repository, "only an agent's checkout tracks changes"
        self._changed_paths.update(self._repository.changed_paths())
        changes: dict[str, str | None] = {}
        for name in sorted(self._changed_paths):
            path = self.root / name
            # A link may point outside the checkout, so it is never followed.
            if not os.path.isfile(path) or path.resolve() != path:
                changes[as_id(name)] = None
            elif (text := _read_text(path)) is not None:
                changes[as_id(name)] = text
        return changes

    def ignore_new_files(self) -> None:
        """What has been added so far, such as a tool's index, will not count as the agent's change."""
        assert self._repository, "only an agent's checkout tracks changes"
        self._repository.ignore_new_files()

    def patch(self) -> str:
        """Returns a git diff against the start."""
        assert self._repository, "only an agent's checkout tracks changes"
        return self._repository.patch()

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


def _read_text(path: Path) -> str | None:
    return decode(path.read_bytes()) if path.stat().st_size <= MAX_FILE_BYTES else None


def _as_file(text: str, original: File | None = None) -> File:
    """An edited file keeps its mode and its line ends. A new script is recognised by its first line."""
    if original is None or original.mode == LINK:
        return File(text.encode(), EXECUTABLE if text.startswith("#!") else REGULAR)
    if original.data.count(b"\r\n") == original.data.count(b"\n") > 0 and "\r" not in text:
        text = text.replace("\n", "\r\n")
    return File(text.encode(), original.mode)


def _files_of(snapshot: Snapshot, extra_files: Mapping[str, str | File | None]) -> dict[str, File]:
    """Returns the snapshot's tree with its edits, or else its documents."""
    tree = snapshot.tree
    corpus = snapshot.corpus
    files = dict(tree.files) if tree else {}
    edited = set(changed_ids(tree.corpus, corpus)) if tree else set()
    for name in snapshot.deleted | {name for name in edited if name not in corpus}:
        files.pop(name, None)
    texts = {doc.id: doc.text for doc in corpus if doc.id in edited or doc.id not in files}
    for name, content in {**texts, **extra_files}.items():
        if content is None:
            files.pop(name, None)
        else:
            files[name] = content if isinstance(content, File) else _as_file(content, files.get(name))
    # A folder takes the place of a file or link with its name.
    folders = {name.rpartition("/")[0] for name in files}
    folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    return {name: file for name, file in files.items() if name not in folders or not is_plain_path(name)}


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    folder = make_scratch_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def checked_out(
    source: Corpus | Snapshot, extra_files: Mapping[str, str | File | None] | None = None
) -> Iterator[Checkout]:
    """Yields a folder with a snapshot's whole tree, or with a corpus's documents. None removes a file."""
    snapshot = source if isinstance(source, Snapshot) else Snapshot(source)
    with _scratch_folder() as folder:
        checkout = Checkout(folder)
        checkout.write_files(_files_of(snapshot, extra_files or {}))
        yield checkout


@contextmanager
def agent_checkout(workspace: Workspace) -> Iterator[Checkout]:
    """Yields the workspace's whole tree, as a git repository whose only commit holds exactly those files."""
    files = _files_of(workspace.snapshot, {})
    with _scratch_folder() as folder, _scratch_folder() as git_dir:
        checkout = Checkout(folder)
        checkout.write_files(files)
        checkout.start_repository(files, git_dir)
        yield checkout

"""Makes a checkout a git repository with one commit, and finds what has changed in it since."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from runner.contract import Unavailable
from runner.corpora.collector import MAX_FILE_BYTES
from runner.corpora.tree import File
from runner.errors import CellFailed, one_line

_NAME = "ctxbench"
_EMAIL = "ctxbench@example.invalid"
# With a fixed date, the same files give the same hash, and so the same prompt to an agent that shows it.
_DATE = "946684800 +0000"
# What running tests leaves behind, in case the project's own .gitignore does not name it.
_BUILD_OUTPUT = (
    "__pycache__/",
    "*.pyc",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".tox/",
    ".venv/",
    "node_modules/",
)
# The files are committed byte for byte, so a conversion would make untouched ones look changed.
_NO_CONVERSIONS = "* -text -filter -ident -working-tree-encoding\n"


class GitRepository:
    """Keeps a second copy of the repository in `git_dir`, since an agent may do anything to its own."""

    def __init__(self, root: Path, git_dir: Path, files: Mapping[str, File]) -> None:
        if shutil.which("git") is None:
            raise Unavailable("an outside agent works in a git repository; install git")
        self._root = root
        self._git_dir = git_dir
        self._git("init", "--quiet", "--template=", "--initial-branch=main")
        (git_dir / "info").mkdir()
        (git_dir / "info" / "exclude").write_text("\n".join(_BUILD_OUTPUT) + "\n", encoding="utf-8")
        (git_dir / "info" / "attributes").write_text(_NO_CONVERSIONS, encoding="utf-8")
        self._git("config", "user.name", _NAME)
        self._git("config", "user.email", _EMAIL)
        self._git("config", "--unset", "core.worktree")
        self._git("fast-import", "--quiet", "--depth=0", stdin=_import_stream(files))
        self._git("reset")
        shutil.copytree(git_dir, root / ".git", ignore=shutil.ignore_patterns("logs", "ORIG_HEAD"))

    def ignore_new_files(self) -> None:
        new_paths = _split(self._git("ls-files", "--others", "--exclude-standard", "--directory", "-z"))
        patterns = "".join("/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) + "\n" for path in new_paths)
        with (self._git_dir / "info" / "exclude").open("ab") as file:
            file.write(os.fsencode(patterns))

    def changed_paths(self) -> list[str]:
        return _split(self._diff("--name-only", "-z"))

    def patch(self) -> str:
        return self._diff("--binary").decode(errors="replace")

    def _diff(self, *options: str) -> bytes:
        self._git("reset", "--quiet")
        self._git("add", "--update")
        new_paths = _split(self._git("ls-files", "--others", "--exclude-standard", "-z"))
        stdin = b"".join(os.fsencode(path) + b"\0" for path in self._without_installs(new_paths))
        self._git("update-index", "--add", "-z", "--stdin", stdin=stdin)
        return self._git("diff", "--cached", "--no-renames", *options)

    def _without_installs(self, paths: list[str]) -> Iterable[str]:
        """Leaves out virtual environments, other repositories and huge files."""
        environments = tuple(p.removesuffix("pyvenv.cfg") for p in paths if p.endswith("/pyvenv.cfg"))
        for path in paths:
            is_installed = path.endswith("/") or path.startswith(environments)
            if not is_installed and (self._root / path).lstat().st_size <= MAX_FILE_BYTES:
                yield path

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        # An agent may have removed its whole folder.
        self._root.mkdir(parents=True, exist_ok=True)
        # Without HOME, none of the user's settings, hooks or ignore rules apply.
        environment = {
            "PATH": os.pathsep.join(map(os.path.abspath, os.get_exec_path())),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DIR": str(self._git_dir),
            "GIT_WORK_TREE": str(self._root),
        }
        command = ["git", "-c", "core.compression=1", *arguments]
        process = subprocess.run(command, cwd=self._root, env=environment, input=stdin, capture_output=True)
        if process.returncode:
            cause = one_line(process.stderr.decode(errors="replace"))
            raise CellFailed(f"git {arguments[0]} failed in the agent's checkout: {cause}")
        return process.stdout


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]


def _import_stream(files: Mapping[str, File]) -> bytes:
    """Returns one commit of the files, in the format of git fast-import."""
    parts = [f"commit refs/heads/main\ncommitter {_NAME} <{_EMAIL}> {_DATE}\n".encode()]
    parts.append(_data(b"Initial commit\n"))
    for path, file in files.items():
        quoted = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        parts += [f'M {file.mode} inline "{quoted}"\n'.encode(), _data(file.data)]
    return b"".join(parts)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)

import csv
import errno
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runner.analysis.artifacts.opening import find_stored_run
from runner.cli.out_file import save
from runner.errors import InputError
from runner.io.folders import make_output_folder
from runner.report.tables import format_rows
from support import HOSTILE, write

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


def test_csv_is_escaped_for_a_terminal_and_exact_for_a_file(monkeypatch):
    rows = [[HOSTILE, "a\rb", "two\nlines \x9b"]]
    names = ["\x1b]0;title\x07", "b", "c"]
    assert list(csv.reader(io.StringIO(format_rows(names, rows, "csv"), newline=""))) == [names, *rows]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for style in ("csv", "table", "markdown", "json"):
        assert format_rows(names, rows, style).replace("\n", "").isprintable()
    assert "\\x1b[2J" in format_rows(names, rows, "csv")


@pytest.mark.parametrize(
    ("number", "kind"), [(errno.ENOSPC, OSError), (errno.EDQUOT, OSError), (errno.EACCES, InputError)]
)
def test_a_full_disk_is_a_failure_and_not_bad_input(monkeypatch, number, kind):
    def fail(*arguments, **settings):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(Path, "mkdir", fail)
    for act in (lambda: save(Path("new/a.html"), b""), lambda: make_output_folder(Path("new"))):
        with pytest.raises(kind, match=os.strerror(number)):
            act()


@needs_full_device
def test_standard_output_on_a_full_disk_exits_1():
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "runner", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr


@needs_full_device
def test_output_folders_need_no_dot_slash_and_a_full_disk_exits_1(cli):
    cli.sweep("arm=blind", "limit=1")
    shutil.copytree("outputs", "before")
    Path("outputs").rename("after")
    assert cli("diff", "before", "after").code == 0
    for command in ("report", "export"):
        result = cli(command, "--run", "after", "--out", "/dev/full")
        assert result.code == 1
        assert "No space left" in result.err


def test_a_folder_of_runs_comes_before_a_run_whose_id_ends_the_same():
    stored, other = "20260101-000000-000000-000a", "20260101-000000-000000-ffff"
    write(".", {f"outputs/runs/{stored}.json": "", f"latest/runs/{other}.json": "", "a/notes.txt": ""})
    assert find_stored_run("a")[0] == find_stored_run("latest")[0] == stored
    write(".", {f"a/runs/{other}.json": "", "empty/notes.txt": ""})
    assert find_stored_run("a") == (other, Path("a").absolute())
    with pytest.raises(InputError, match=r"no runs in .*empty"):
        find_stored_run("empty")

"""After each fault the store verifies, and a rerun gives the digests of an undisturbed run."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from runner.errors import InputError
from runner.io.digests import bytes_digest
from runner.io.downloads.pinned import pinned_file
from support import eventually

GRID = ("arm=grep,blind", "render=snippets,anchors", "limit=20")
COMMAND = [sys.executable, "-m", "runner", "-m", "tokenizer=chars4", *GRID]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
# A shell ignores Ctrl-C in what it runs in the background.
HEED = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
DIGESTS = "SELECT result_digest FROM cells"


@pytest.fixture
def recovers(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CTXBENCH_OUTPUT_DIR", "undisturbed")
        cli.sweep(*GRID)
        expected = cli.column(DIGESTS)

    def check():
        assert not list(Path("outputs").glob("cells/*")) or cli("verify").code == 0
        cli.sweep(*GRID)
        assert (cli.column(DIGESTS), cli("verify").code) == (expected, 0)

    return check


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_stopped_at_random_moments(how, recovers):
    for moment in random.Random(int(how)).sample(range(900), 3):
        with subprocess.Popen([*COMMAND, "trials=9"], preexec_fn=HEED, **QUIET) as sweep:
            next(line for line in sweep.stderr if "started" in line)
            time.sleep(moment / 1000)
            sweep.send_signal(how)
            assert "Traceback" not in sweep.stderr.read()
    recovers()


def test_ctrl_c_in_a_query(cli):
    cli.sweep("arm=grep", "limit=1")
    endless = "COPY (SELECT 1) TO 'begun'; SELECT sum(hash(range)) FROM range(20_000_000_000)"
    with subprocess.Popen([*COMMAND[:3], "sql", endless], preexec_fn=HEED, **QUIET) as reader:
        eventually(Path("begun").exists)
        reader.send_signal(signal.SIGINT)
        assert (reader.communicate(timeout=60)[1][:11], reader.returncode) == ("interrupted", 130)


@pytest.mark.parametrize("room", [3000, 30_000])
def test_a_full_disk(room, recovers):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = subprocess.run(
        COMMAND, preexec_fn=fill, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}, **QUIET
    )
    assert (done.returncode, "File too large" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    recovers()


def test_a_cut_download_is_not_kept():
    whole, served = b"x" * 100_000, [50_000, 100_000]

    class Cutting(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + whole[: served.pop(0)])

    with HTTPServer(("127.0.0.1", 0), Cutting) as server:
        threading.Thread(target=lambda: [server.handle_request() for _ in range(2)], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/tools.json"
        with pytest.raises(InputError, match="cannot download tools"):
            pinned_file(url, bytes_digest(whole))
        assert list(Path(os.environ["CTXBENCH_CACHE_DIR"]).glob("downloads/*")) == []
        assert pinned_file(url, bytes_digest(whole)).read_bytes() == whole


def test_two_sweeps_at_once_with_a_reader_beside_them(cli, recovers):
    cli.sweep("arm=grep", "limit=20")
    with subprocess.Popen(COMMAND, **QUIET) as one, subprocess.Popen(COMMAND, **QUIET) as other:
        while one.poll() is None or other.poll() is None:
            assert set(cli.column("SELECT count(*) FROM results GROUP BY run, position", "--run", "all")) == {
                20
            }
            time.sleep(0.2)
    assert (one.returncode, other.returncode) == (0, 0)
    recovers()


def test_a_half_copied_cell_is_named_and_run_again_and_other_runs_still_answer(cli, recovers):
    cli.sweep("arm=grep", "limit=3")
    (other,) = cli.column("SELECT run FROM cells")
    cli.sweep(*GRID)
    first, second, *_ = (Path("outputs/cells", name) for name in cli.column("SELECT cell FROM cells"))
    (first / "manifest.json").unlink()
    os.truncate(second / "scores.parquet", 100)
    named = cli("verify")
    assert (named.code, first.name in named.out, second.name in named.out) == (1, True, True)
    assert cli.column("SELECT count(*) FROM results", "--run", other) == [3]
    assert cli.sweep(*GRID).err.count("running a damaged cell again") == 2
    assert cli("verify").err.count("has been run again") == 2
    recovers()


def test_prune_shows_first_and_keeps_what_kept_runs_need(cli):
    cli.sweep("arm=blind,grep", "limit=2")
    cli.sweep("arm=grep", "limit=2")
    (kept,) = cli.column("SELECT cell FROM cells")
    shutil.copytree(Path("outputs/cells", kept), "outputs/work/left")
    for flags in (
        (),
        ("--keep", "0", "--older-than", "1"),
        ("--keep", "1", "--dry-run", "--yes"),
        ("--keep", "1"),
    ):
        shown = cli("prune", *flags, "--format", "csv").out
        assert [len(os.listdir(f"outputs/{name}")) for name in ("runs", "cells", "work")] == [2, 2, 1]
    assert [line.split(",")[0] for line in shown.splitlines()] == ["kind", "run", "cell", "scratch"]
    assert cli("prune", "--keep", "1", "--yes", "--format", "csv").out == shown
    assert (os.listdir("outputs/cells"), os.listdir("outputs/work"), cli("verify").code) == ([kept], [], 0)
    next(Path("outputs/runs").iterdir()).write_text("{")
    assert "cannot tell which cells" in cli("prune", "--yes").err
    assert os.listdir("outputs/cells") == [kept]


def test_prune_leaves_a_running_sweep_alone(cli):
    with subprocess.Popen([*COMMAND, "trials=50"], **QUIET) as sweep:
        eventually(lambda: list(Path("outputs").glob("cells/*")))
        done = cli("prune", "--yes")
        sweep.terminate()
    assert (done.code, "a sweep is writing" in done.err) == (2, True)

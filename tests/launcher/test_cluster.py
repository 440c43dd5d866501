"""Two worker processes on loopback, which start in a folder and with a cache of their own."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from runner.io.code_hash import own_files
from runner.launcher.cluster.serialization import CellSerializer, deserialize_cell
from runner.launcher.grid import expand
from runner.launcher.labels import name_points
from runner.launcher.options import find_options
from runner.launcher.overrides import parse_overrides
from runner.launcher.plan import Planner
from support import ROOT, add_arm, eventually, is_gone, need, write

DIGESTS = "SELECT result_digest FROM cells"
# The first process to index it waits, and says where it is.
WAITS = """\
if os.environ.get("WAITING") and not os.path.exists(os.environ["WAITING"]):
    open(os.environ["WAITING"] + "~", "w").write(str(os.getpid()))
    os.rename(os.environ["WAITING"] + "~", os.environ["WAITING"])
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def extra():
    need(find_spec("distributed"), "the dask extra")


@pytest.fixture
def cluster(tmp_path):
    from distributed import LocalCluster

    def worker(name, **variables):
        (tmp_path / name).mkdir()
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += [
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
            "--local-directory",
            tmp_path / name,
        ]
        environment = (
            os.environ | {"CTXBENCH_CACHE_DIR": str(tmp_path / name), "CTXBENCH_MIRROR": ""} | variables
        )
        workers.append(
            subprocess.Popen(command, cwd=tmp_path / name, env=environment, stderr=subprocess.DEVNULL)
        )
        held.callback(lambda process=workers[-1]: (process.kill(), process.wait()))
        return workers[-1]

    def start(*variables):
        started = [worker(f"worker{n}", **given) for n, given in enumerate(variables)]
        eventually(lambda: len(scheduler.scheduler.workers) == len(started))
        return started, ("launcher=dask", f"launcher.address={scheduler.scheduler_address}")

    workers = []
    with ExitStack() as held:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
        scheduler = held.enter_context(LocalCluster(n_workers=0, **options))
        yield start


def test_a_worker_killed_mid_cell_changes_no_digest(cli, cluster, mirror, tmp_path):
    add_arm("mine", index=WAITS)
    grid = ("-m", "arm=mine,grep", "limit=10")
    assert cli(*grid).code == 0
    expected, waiting = cli.column(DIGESTS), tmp_path / "waiting"
    workers, launcher = cluster(*[{"WAITING": str(waiting)}] * 2)

    def kill():
        eventually(waiting.exists)
        ancestors = {process.pid for process in psutil.Process(int(waiting.read_text())).parents()}
        next(worker for worker in workers if worker.pid in ancestors).kill()

    threading.Thread(target=kill, daemon=True).start()
    done = cli(*grid, *launcher, "force=true")
    assert (done.code, "and sent again" in done.err) == (0, True), done.err
    assert (cli.column(DIGESTS), cli("verify").code) == (expected, 0)
    eventually(lambda: is_gone(int(waiting.read_text())))
    assert cli.column("SELECT DISTINCT contended AND NOT reused FROM cells") == [True]


def test_a_worker_with_different_code_is_refused(cli, cluster, tmp_path):
    for name in ("runner", "adapters", "conf", "specs"):
        shutil.copytree(
            ROOT / name, tmp_path / "other/runner" / name.replace("runner", ""), dirs_exist_ok=True
        )
    with open(tmp_path / "other/runner/evaluation/scoring/ranking.py", "a") as file:
        file.write("# Another release.\n")
    _, launcher = cluster({"PYTHONPATH": str(tmp_path / "other")})
    done = cli.sweep("arm=grep", *launcher, code=2)
    assert "every worker was refused: its ctxbench has different code" in done.err
    assert not Path("outputs/cells").exists()


def test_without_an_address_a_local_cluster_starts(cli):
    cli.sweep("task=conversation", "task.conversations=1", "history=window", "launcher=dask")
    assert cli.sql("SELECT launcher, status, contended FROM cells") == [
        {"launcher": "dask", "status": "ok", "contended": True}
    ]


def test_no_scheduler_and_hydras_launchers_get_a_message(cli, closed_port):
    address = f"launcher.address={closed_port.replace('http', 'tcp')}"
    assert "no Dask scheduler at" in cli.sweep("launcher=dask", address, "launcher.wait=0.2", code=2).err
    assert "launcher=dask" in cli.sweep("hydra/launcher=joblib", code=2).err


@pytest.mark.parametrize("task", ["symbol", "freshness", "explore", "tool_use", "scenario", "conversation"])
def test_cells_share_their_parcels_and_come_back_whole(task):
    options, more = find_options(), ["task.conversations=1"] * (task == "conversation")
    points = expand(
        [parse_overrides([f"task={task}", "tokenizer=chars4", "arm=grep,bm25", *more], True, options)],
        options,
    )
    cells, parcels = Planner(points).cells(name_points(points)), CellSerializer()
    first, second = map(parcels.pack, cells)
    assert first[:-1] == second[:-1]
    back = deserialize_cell(first[1:], parcels.data.__getitem__)
    assert (back.key, back.snapshot.digest) == (cells[0].key, cells[0].snapshot.digest)
    assert back.dataset.items == cells[0].dataset.items


def test_the_users_modules_travel_with_the_cell():
    write(
        ".",
        {
            "pack/__init__.py": "",
            "pack/arm.py": "import numpy, helper\nfrom . import inner",
            "pack/inner.py": "",
            "helper.py": "",
        },
    )
    sys.path.append(os.getcwd())
    assert set(own_files(["pack.arm.Mine"])) == {
        "pack/__init__.py",
        "pack/arm.py",
        "pack/inner.py",
        "helper.py",
    }

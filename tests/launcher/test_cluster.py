"""Runs cells on Dask workers on this machine. Each worker has its own working folder and cache."""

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

from runner.io.code_hash import user_module_files
from runner.launcher.cluster.serialization import CellSerializer, deserialize_cell
from runner.launcher.grid import expand
from runner.launcher.labels import name_points
from runner.launcher.options import find_options
from runner.launcher.overrides import parse_overrides
from runner.launcher.plan import Planner
from runner.store.runs import run_ids
from support import ROOT, add_arm, eventually, is_gone, need, write

DIGESTS = "SELECT result_digest FROM cells"
# The first process that builds this index writes its pid to the file $WAITING, and then hangs.
HANGS_ONCE = """\
if os.environ.get("WAITING") and not os.path.exists(os.environ["WAITING"]):
    open(os.environ["WAITING"] + "~", "w").write(str(os.getpid()))
    os.rename(os.environ["WAITING"] + "~", os.environ["WAITING"])
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def dask_extra():
    need(find_spec("distributed"), "the dask extra")


@pytest.fixture
def cluster(tmp_path):
    from distributed import LocalCluster

    def stop_worker(process):
        process.kill()
        process.wait()

    def start_worker(name, variables):
        folder = tmp_path / name
        folder.mkdir()
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--local-directory", folder]
        environment = os.environ | {"CTXBENCH_CACHE_DIR": str(folder), "CTXBENCH_MIRROR": ""} | variables
        process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        stack.callback(stop_worker, process)
        return process

    def start(*environments):
        """Starts a worker for each set of variables. Returns them, and the overrides that use the cluster."""
        workers = [
            start_worker(f"worker{number}", variables) for number, variables in enumerate(environments)
        ]
        eventually(lambda: len(scheduler.scheduler.workers) == len(workers))
        return workers, ("launcher=dask", f"launcher.address={scheduler.scheduler_address}")

    with ExitStack() as stack:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
        scheduler = stack.enter_context(LocalCluster(n_workers=0, **options))
        yield start


@pytest.mark.long
def test_a_worker_killed_mid_cell_changes_no_digest(cli, cluster, mirror, tmp_path):
    add_arm("mine", index=HANGS_ONCE)
    grid = ("-m", "arm=mine,grep", "limit=10")
    assert cli(*grid).code == 0
    expected = cli.column(DIGESTS)
    pid_file = tmp_path / "pid_file"
    variables = {"WAITING": str(pid_file)}
    workers, launcher = cluster(variables, variables)

    def kill_hung_worker():
        eventually(pid_file.exists)
        ancestors = {process.pid for process in psutil.Process(int(pid_file.read_text())).parents()}
        next(worker for worker in workers if worker.pid in ancestors).kill()

    threading.Thread(target=kill_hung_worker, daemon=True).start()
    result = cli(*grid, *launcher, "force=true")
    assert result.code == 0, result.err
    assert "and sent again" in result.err
    assert cli.column(DIGESTS) == expected
    assert cli("verify").code == 0
    eventually(lambda: is_gone(int(pid_file.read_text())))
    assert cli.column("SELECT DISTINCT contended AND NOT reused FROM cells") == [True]


def test_a_worker_with_different_code_is_refused(cli, cluster, tmp_path):
    for name in ("runner", "adapters", "conf", "specs"):
        shutil.copytree(
            ROOT / name, tmp_path / "other/runner" / name.replace("runner", ""), dirs_exist_ok=True
        )
    with open(tmp_path / "other/runner/evaluation/scoring/ranking.py", "a") as file:
        file.write("# Another release.\n")
    _, launcher = cluster({"PYTHONPATH": str(tmp_path / "other")})
    result = cli.sweep("arm=grep", *launcher, code=2)
    assert "every worker was refused: its ctxbench has different code" in result.err
    assert not Path("outputs/cells").exists()


@pytest.mark.long
def test_hosts_that_share_no_folder_give_the_local_digests(cli, mirror, tmp_path):
    if not shutil.which("ip") or subprocess.run("unshare -rnm true", shell=True, check=False).returncode:
        pytest.skip("it needs Linux namespaces and iproute2")
    shutil.copytree(ROOT / "runner/store", "repo", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "tests/trajectories/cases/claude_subagents", "logs")
    grids = [
        "-m arm=grep,graph corpus=local corpus.path=repo",
        "-m task=replay task.path=logs history=full,mask compress=group",
    ]
    launcher = "launcher=dask launcher.address=tcp://10.77.0.1:8786"
    sweeps = " && ".join(f'"$0" -m runner {grid} {launcher}' for grid in grids)
    hosts = [ROOT / "tests/scripts/separate_hosts.sh", sys.executable, tmp_path]
    subprocess.run([*hosts, "sh", "-c", sweeps, sys.executable], check=True, timeout=600)

    for run, grid in zip(run_ids(Path("outputs")), grids, strict=True):
        assert cli(*grid.split(), "force=true").code == 0
        assert cli.column(DIGESTS, "--run", run) == cli.column(DIGESTS)
        assert cli.column("SELECT contended FROM cells", "--run", run) == [True, True]


def test_without_an_address_a_local_cluster_starts(cli):
    cli.sweep("task=conversation", "task.conversations=1", "history=window", "launcher=dask")
    assert cli.sql("SELECT launcher, status, contended FROM cells") == [
        {"launcher": "dask", "status": "ok", "contended": True}
    ]


def test_a_missing_scheduler_and_a_hydra_launcher_are_input_errors(cli, closed_port):
    address = f"launcher.address={closed_port.replace('http', 'tcp')}"
    assert "no Dask scheduler at" in cli.sweep("launcher=dask", address, "launcher.wait=0.2", code=2).err
    assert "launcher=dask" in cli.sweep("hydra/launcher=joblib", code=2).err


@pytest.mark.parametrize("task", ["symbol", "freshness", "explore", "tool_use", "scenario", "conversation"])
def test_cells_share_payloads_and_survive_serialization(task):
    options = find_options()
    overrides = [f"task={task}", "tokenizer=chars4", "arm=grep,bm25"]
    if task == "conversation":
        overrides.append("task.conversations=1")
    points = expand([parse_overrides(overrides, True, options)], options)
    cells = Planner(points).cells(name_points(points))
    serializer = CellSerializer()
    first, second = map(serializer.pack, cells)
    assert first[:-1] == second[:-1]
    restored = deserialize_cell(first[1:], serializer.payloads.__getitem__)
    assert (restored.key, restored.snapshot.digest) == (cells[0].key, cells[0].snapshot.digest)
    assert restored.dataset.items == cells[0].dataset.items


def test_user_modules_are_sent_with_the_cell():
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
    assert set(user_module_files(["pack.arm.Mine"])) == {
        "pack/__init__.py",
        "pack/arm.py",
        "pack/inner.py",
        "helper.py",
    }

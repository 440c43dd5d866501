"""What the benchmarks share."""

import compileall
import io
import json
import os
import py_compile
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from runner.execution.agent.checkout import Checkout
from runner.io.folders import cache_folder
from runner.launcher.options import find_options
from runner.targets import instantiate

ROUNDS = 3
POLICIES = ("full", "mask", "mask_batched", "compact", "window", "budgeted", "recall", "graph")
RUNNER = [sys.executable, "-m", "runner"]
CHECKED_HASH = py_compile.PycInvalidationMode.CHECKED_HASH
ROOT = Path(__file__).parents[3]
RELEASE = "7e208f8"


def django():
    return instantiate(find_options()["corpus"]["django"].body).load().corpus


@contextmanager
def fresh():
    """A folder, and an environment in which only the downloads are cached."""
    with tempfile.TemporaryDirectory() as scratch:
        for kept in ("downloads", "tiktoken"):
            if (cache_folder() / kept).exists():
                shutil.copytree(cache_folder() / kept, Path(scratch, "cache", kept))
        folders = {"CTXBENCH_CACHE_DIR": f"{scratch}/cache", "CTXBENCH_OUTPUT_DIR": f"{scratch}/outputs"}
        yield Path(scratch), os.environ | folders


@contextmanager
def versions():
    """The folder of today's code and of the release's, which is left out if git lacks its commit."""
    with tempfile.TemporaryDirectory() as scratch:
        # Both are copies, since a run from a checkout also spends time on recording the state of git.
        found = {"today": Path(scratch, "today")}
        for package in ("runner", "adapters", "conf", "specs"):
            shutil.copytree(ROOT / package, found["today"] / package)
        release = Path(scratch, RELEASE)
        with suppress(OSError, subprocess.CalledProcessError):
            archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extractall(release, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
            found[RELEASE] = release
        # An arm's process writes no bytecode, so both are compiled the way that `make install` does it.
        for folder in found.values():
            for package in ("runner", "adapters"):
                compileall.compile_dir(folder / package, quiet=1, force=True, invalidation_mode=CHECKED_HASH)
        yield found


def on_disk(texts, folder):
    folder.mkdir()
    (checkout := Checkout(folder)).write(texts)
    return checkout.root


def seconds(command, environment=None, folder=None):
    started = time.perf_counter()
    done = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))[:200]} exited with {done.returncode}: {done.stderr[-500:]}")
    return time.perf_counter() - started


def cpu_seconds(command, environment, folder):
    """User and system time, with that of the processes that the command waited for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds(command, environment, folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def seconds_and_peak(command, environment):
    """With the most memory that the whole process tree held, in bytes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return time.perf_counter() - started, peak


def rows(query, environment):
    return json.loads(subprocess.check_output([*RUNNER, "sql", query, "--format", "json"], env=environment))

"""Times the main sweep against a bare tree-sitter parse of the same files, in one run: make bench."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import tree_sitter_python
from tree_sitter import Language, Parser

from runner.folders import cache_folder
from runner.planning.options import find_options
from runner.targets import instantiate

ROUNDS = 3
RUNNER = [sys.executable, "-m", "runner"]
SWEEP = [*RUNNER, "-m", "arm=grep,graph", "corpus=django"]


def bare_parse(sources):
    parser = Parser(Language(tree_sitter_python.language()))
    started = time.perf_counter()
    for source in sources:
        parser.parse(source)
    return time.perf_counter() - started


def timed(command, environment):
    """Seconds, and the peak of the whole process tree's resident memory."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return time.perf_counter() - started, peak


def one_round(sources):
    with tempfile.TemporaryDirectory() as scratch:
        # Only the downloads are kept: unpacking, gold and indexes are all paid for.
        for kept in ("downloads", "tiktoken"):
            if (cache_folder() / kept).exists():
                shutil.copytree(cache_folder() / kept, Path(scratch, "cache", kept))
        folders = {"CTXBENCH_CACHE_DIR": f"{scratch}/cache", "CTXBENCH_OUTPUT_DIR": f"{scratch}/outputs"}
        return bare_parse(sources), timed(SWEEP, os.environ | folders), timed(SWEEP, os.environ | folders)


def main():
    subprocess.run([*RUNNER, "fetch", "corpus=django"], check=True, stdout=subprocess.DEVNULL)
    corpus = instantiate(find_options()["corpus"]["django"].body).load().corpus
    sources = [document.text.encode() for document in corpus]
    parses, *sweeps = zip(*(one_round(sources) for _ in range(ROUNDS)), strict=True)
    parse = statistics.median(parses)
    print(f"bare parse of {len(sources):,} files: {parse:.2f} s (medians of {ROUNDS} rounds)")
    for name, rounds in zip(("main sweep", "again, reused"), sweeps, strict=True):
        seconds, peak = statistics.median(s for s, _ in rounds), max(peak for _, peak in rounds)
        print(f"{name}: {seconds:.2f} s = {seconds / parse:.1f}x the parse; peak {peak / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()

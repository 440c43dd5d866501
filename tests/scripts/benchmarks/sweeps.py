"""Whole commands. Each function yields (work, its figure, what it is held against, that figure, unit)."""

import shutil
import statistics
import time
from collections import defaultdict

import tree_sitter_python
from tree_sitter import Language, Parser

from measuring import (
    RELEASE,
    ROUNDS,
    RUNNER,
    cpu_seconds,
    django,
    fresh,
    on_disk,
    seconds,
    seconds_and_peak,
    versions,
)

SWEEP = [*RUNNER, "-m", "arm=grep,graph"]
NO_OP = """
import sys, tempfile
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def nothing():
    async def solve(state, generate):
        return state
    return solve

samples = [Sample(f"q{n}", target="a") for n in range(int(sys.argv[1]))]
task = Task(samples, solver=nothing(), scorer=includes())
with tempfile.TemporaryDirectory() as logs:
    assert eval(task, model="mockllm/model", log_dir=logs, display="none")[0].status == "success"
"""


def main_sweep():
    """Each round times a bare parse and both versions, so that a drift in the machine's speed affects all."""
    sources = [document.text.encode() for document in django()]
    parses, firsts, repeats = [], defaultdict(list), defaultdict(list)
    with versions() as folders:
        for number in range(ROUNDS):
            parser, started = Parser(Language(tree_sitter_python.language())), time.perf_counter()
            for source in sources:
                parser.parse(source)
            parses.append(time.perf_counter() - started)
            for version in sorted(folders, reverse=number % 2):
                with fresh() as (folder, environment):
                    environment["PYTHONPATH"] = str(folders[version])
                    for times in (firsts, repeats):
                        times[version].append(seconds([*SWEEP, "corpus=django"], environment, folder))
    for work, times in (("The main sweep", firsts), ("The same, all reused", repeats)):
        yield from _against_the_release(work, times, "A bare parse", dict.fromkeys(folders, parses))


def smoke():
    """In CPU time. Each version is held against its own `list`."""
    runs, lists = defaultdict(list), defaultdict(list)
    with versions() as folders:
        for number in range(2 * ROUNDS):
            for version in sorted(folders, reverse=number % 2):
                with fresh() as (folder, environment):
                    environment["PYTHONPATH"] = str(folders[version])
                    runs[version].append(cpu_seconds([*RUNNER, "run", "smoke"], environment, folder))
                    lists[version].append(cpu_seconds([*RUNNER, "list"], environment, folder))
    yield from _against_the_release("`run smoke`, CPU time", runs, "`list`", lists)


def _against_the_release(work, times, against, yardsticks):
    """`times` and `yardsticks` have each version's seconds in each round."""
    today = statistics.median(times["today"])
    yield work, today, against, statistics.median(yardsticks["today"]), "s"
    if RELEASE not in times:
        yield work, today, f"Release {RELEASE}, which this copy's git history lacks", None, "s"
        return
    released = statistics.median(times[RELEASE])
    yield f"{work}, in release {RELEASE}", released, against, statistics.median(yardsticks[RELEASE]), "s"
    yield work, today, f"Release {RELEASE}", released, "s"


def per_item():
    def slope(run):
        return statistics.median((run(10_000) - run(1000)) / 9 for _ in range(ROUNDS))

    with fresh() as (_, environment):
        blind = [*RUNNER, "corpus=django", "arm=blind", "render=anchors", "task.test_share=1", "force=true"]
        seconds(blind, environment)
        ours = slope(lambda items: seconds([*blind, f"task.size={items}"], environment))
    theirs = None
    if program := shutil.which("inspect"):
        python = f"{program.rpartition('/')[0]}/python"
        theirs = (seconds([python, "-c", NO_OP, "10000"]) - seconds([python, "-c", NO_OP, "1000"])) / 9
    yield "Harness cost of an item", ours, "inspect_ai, no-op solver", theirs, "ms"


def ten_times():
    """Each copy has a folder of its own, and no two files are the same."""
    found = []
    for copies in (1, 10):
        texts = {f"copy{n}/{d.id}": f"{d.text}\n# {n}\n" for n in range(copies) for d in django()}
        with fresh() as (folder, environment):
            corpus = ["corpus=local", f"corpus.path={on_disk(texts, folder / 'corpus')}"]
            found.append(seconds_and_peak([*SWEEP, *corpus], environment))
    (one_time, one_peak), (ten_time, ten_peak) = found
    yield "Ten copies of Django: time", ten_time, "One copy", one_time, "s"
    yield "Ten copies of Django: memory", ten_peak / 1e6, "One copy", one_peak / 1e6, "MB"

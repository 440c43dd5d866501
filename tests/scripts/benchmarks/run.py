"""Measures each ratio side by side, and prints the table of docs/findings.md: make bench [ONLY=NAME]"""

import sys

import arms
import logs
import store
import sweeps
from measuring import RUNNER, seconds

ALL = [
    *(sweeps.main_sweep, sweeps.smoke, sweeps.per_item),
    *(arms.builds, arms.queries, store.summary, sweeps.ten_times),
    *(arms.routing, arms.replay, logs.logs, logs.logs_memory, logs.what_if),
]


def main(names):
    known = {benchmark.__name__: benchmark for benchmark in ALL}
    if unknown := set(names) - set(known):
        sys.exit(f"no such benchmark: {', '.join(unknown)}; there are {', '.join(known)}")
    seconds([*RUNNER, "fetch", "corpus=django"])
    print("| Work | Took | Against | Took | Ratio |\n|---|---:|---|---:|---:|")
    for name in names or known:
        for work, ours, against, theirs, unit in known[name]():
            figures = [f"{v:,.{0 if v >= 100 else 1 if v >= 10 else 2}f} {unit}" for v in (ours, theirs) if v]
            other = f"{figures[1]} | {ours / theirs:.3g}" if theirs else "not measured |"
            print(f"| {work} | {figures[0]} | {against} | {other} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

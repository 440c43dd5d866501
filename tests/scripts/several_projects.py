"""Scores `hybrid` on the issues of ten projects, and prints the table of docs/findings.md.

python tests/scripts/several_projects.py ISSUES

ISSUES is a file in SWE-bench's format. Django's issues are always those of corpus=swebench_django.
"""

import hashlib
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from runner.corpora.pypi import Pypi
from runner.corpora.swebench import read_instances
from runner.evaluation.gold.patches import changed_lines, is_applied, read_patch

RELEASES = {
    "sympy": "1.0 1.1.1 1.4 1.5.1 1.7.1 1.9 1.11.1",
    "sphinx": "3.0.0 3.1.2 3.3.1 4.1.2 4.5.0 7.0.1",
    "matplotlib": "3.0.3 3.4.2 3.5.2 3.6.2 3.7.1",
    "scikit-learn": "0.19.1 0.20.3 0.21.2 1.2.0",
    "astropy": "3.0 5.0.1 5.2.1",
    "xarray": "0.12.1 0.15.1 0.16.2 2022.3.0 2022.10.0",
    "pytest": "4.5.0 5.2.4 5.4.3 6.2.0 7.1.2",
    "pylint": "2.8.3 2.13.5 2.14.4",
    "requests": "2.0.0 2.9.0 2.27.1",
}
RUNNER = [sys.executable, "-m", "runner"]
METRICS = {
    "acc_at_1": "Acc@1",
    "acc_at_5": "Acc@5",
    "recall_at_10": "Recall@10",
    "function_acc_at_10": "Function Acc@10",
    "evidence": "Evidence",
    "context_tokens": "Tokens",
}


def distance(instance, corpus):
    """How far the fix's lines have moved in a release, or None if it lacks the code from before the fix."""
    fixes = [fix for fix in read_patch(instance.patch) if fix.path.endswith(".py")]
    total = 0
    for fix in fixes:
        if fix.path not in corpus:
            return None
        lines = corpus[fix.path].lines
        found = [changed_lines(hunk, lines) for hunk in fix.hunks]
        if None in found or all(is_applied(hunk, lines) for hunk in fix.hunks):
            return None
        for numbers, hunk in zip(found, fix.hunks, strict=True):
            total += abs(min(numbers, default=0) - hunk.source_start)
    return total if fixes else None


def grids(instances, folder):
    """Yields the settings for each release that is the nearest to some issues."""
    yield {"corpus": "swebench_django"}
    for package, versions in RELEASES.items():
        corpora = {v: Pypi(package, v, include=["*.py"]).load().corpus for v in versions.split()}
        by_version = defaultdict(list)
        for each in instances:
            if (each.repo or "").endswith(f"/{package}"):
                fits = {v: d for v, corpus in corpora.items() if (d := distance(each, corpus)) is not None}
                if fits:
                    record = {"instance_id": each.id, "problem_statement": each.text, "patch": each.patch}
                    by_version[min(fits, key=fits.get)].append(record)
        for version, records in by_version.items():
            path = folder / f"{package}-{version}.json"
            path.write_text(json.dumps(records))
            release = {"corpus.package": package, "corpus.version": version, "corpus.include": [["*.py"]]}
            yield {"corpus": "pypi", "task.path": str(path)} | release


def is_held_out(issue):
    return int(hashlib.sha256(issue.encode()).hexdigest(), 16) % 3 == 0


def print_row(part, project, rows):
    figures = []
    for metric in METRICS:
        scored = [row for row in rows if row[metric] is not None]
        means = [
            statistics.mean(row[metric] for row in scored if row["is_before"] == is_before)
            for is_before in ((True, False) if scored else ())
        ]
        figures.append(" → ".join(f"{mean:,.0f}" if mean > 1 else f"{mean:.3f}" for mean in means))
    print(f"| {part} | {project} | {len(rows) // 2} | {' | '.join(figures)} |")


def print_table():
    query = (
        f"SELECT item, {', '.join(METRICS)}, (c.config->>'$.retriever.budget') = '0' AS is_before"
        " FROM results JOIN (SELECT DISTINCT cell, config FROM cells) c USING (cell)"
    )
    rows = json.loads(subprocess.check_output([*RUNNER, "sql", query, "--format", "json"]))
    print(f"| Part | Project | Issues | {' | '.join(METRICS.values())} |\n|---|---|{'---:|' * 7}")
    for part in ("Held out", "Tuning"):
        in_part = [row for row in rows if is_held_out(row["item"]) == (part == "Held out")]
        print_row(part, "All", in_part)
        for project in ("django", *RELEASES):
            if in_project := [row for row in in_part if f"__{project}-" in row["item"]]:
                print_row("", project, in_project)


def main(path):
    with tempfile.TemporaryDirectory() as scratch:
        instances = read_instances(Path(path))
        grid = [settings | {"retriever.budget": [0, 4000]} for settings in grids(instances, Path(scratch))]
        spec = Path(scratch, "several_projects.yaml")
        spec.write_text(json.dumps({"grid": grid, "set": {"task": "issues", "arm": "hybrid"}}))
        subprocess.run([*RUNNER, "run", spec], check=True, stdout=sys.stderr)
    print_table()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])

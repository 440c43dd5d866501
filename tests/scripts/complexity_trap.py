"""Compares the runs behind "The Complexity Trap", with a question for each of the paper's five models.

usage: python tests/scripts/complexity_trap.py FOLDER

FOLDER is `auxiliary-data/` of the paper's repository. Its table of runs does not name the model, so this
takes that from its table of differences, and leaves out the experiments that are not in it.
"""

import sys
import tempfile
from pathlib import Path

from runner.cli.main import main
from runner.io.duck import literal_path, open_duckdb

RUNS = "experiment_instance_costs_combined.csv"
DIFFERENCES = "paired_ci_diffs_vs_raw.csv"
_WITH_MODELS = """
COPY (
    SELECT model, strategy, instance_id, cost, summary_cost, outcome
    FROM read_csv($runs) JOIN (
        SELECT DISTINCT "group"[5:] AS model, unnest([experiment_raw, experiment_other]) AS experiment
        FROM read_csv($differences)
    ) USING (experiment)
) TO $target
"""


def compare(folder):
    with tempfile.TemporaryDirectory() as scratch, open_duckdb() as connection:
        table = f"{scratch}/runs.csv"
        files = {"runs": literal_path(folder / RUNS), "differences": literal_path(folder / DIFFERENCES)}
        connection.execute(_WITH_MODELS, files | {"target": table})
        arms = ["--arm", "strategy", "--baseline", "Raw Agent", "--group", "model"]
        return main(["compare", table, *arms, "--cost", "cost", "--cost", "summary_cost"])


if __name__ == "__main__":
    sys.exit(compare(Path(sys.argv[1])))

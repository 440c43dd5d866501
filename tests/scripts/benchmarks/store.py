"""A query over a large store: one real cell of 1,000 items, stored a thousand times under other ids."""

import shutil
import statistics
import sys
from datetime import UTC, datetime

from measuring import ROUNDS, RUNNER, fresh, seconds
from runner.io.duck import open_duckdb
from runner.store.cells import MANIFEST, open_cell, publish
from runner.store.runs import new_run_id, read_run, run_ids, write_run

CELLS = 1000
# Every value of the two tables that the view is made from.
SCAN = """
import sys, duckdb
for table in ("items", "scores"):
    duckdb.sql(f"SELECT max(hash(COLUMNS(*))) FROM '{sys.argv[1]}/cells/*/{table}.parquet'").fetchall()
"""


def multiply(outputs):
    run, pins = read_run(run_ids(outputs)[0], outputs), []
    cell = open_cell(outputs / "cells" / run.cells[0].cell)
    with open_duckdb() as database:
        for number in range(CELLS):
            name, stage = f"{number:016x}-00000000", outputs / "work" / "stage"
            stage.mkdir()
            for file in (path for path in cell.folder.iterdir() if path.name != MANIFEST):
                copy = (
                    "COPY (SELECT * REPLACE ($name AS cell) FROM read_parquet($a)) TO $b (COMPRESSION zstd)"
                )
                database.execute(copy, {"name": name, "a": str(file), "b": str(stage / file.name)})
            digest = publish(cell.manifest.updated(cell=name), stage, outputs).manifest.sha256
            pins.append(run.cells[0].updated(cell=name, manifest_sha256=digest, point=number))
    shutil.rmtree(cell.folder)
    write_run(run.updated(run=new_run_id(datetime.now(UTC)), cells=pins), outputs)


def summary():
    with fresh() as (folder, environment):
        seconds([*RUNNER, "arm=grep", "corpus=django"], environment)
        multiply(folder / "outputs")
        commands = (
            [*RUNNER, "sql", "FROM summary", "--format", "csv"],
            [sys.executable, "-c", SCAN, folder / "outputs"],
        )
        found = [[seconds(command, environment) for command in commands] for _ in range(ROUNDS)]
    ours, scan = map(statistics.median, zip(*found, strict=True))
    yield "All of `summary`, a million rows", ours, "One scan of the same files", scan, "s"

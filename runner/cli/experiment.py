"""Runs an experiment and prints its outcome, for both `run` and a plain sweep."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from runner.analysis.database import connect
from runner.analysis.earlier_looks import was_spent
from runner.cli.progress import cell_name, show_progress
from runner.io.folders import output_folder
from runner.launcher.cost_estimate import makes_paid_requests, spending_cap
from runner.launcher.experiment import Experiment
from runner.launcher.options import Options
from runner.launcher.sweep import Sweep, pending_paid_cells, plan_sweep, run_sweep
from runner.report.content import brief_views, read_report
from runner.report.layout import build_document
from runner.report.tables import format_rows
from runner.report.text import render_brief
from runner.store.agent_files import FOLDER, agent_folder, unfinished_agent_folder
from runner.store.cells import find_reusable

log = logging.getLogger(__name__)


def run_experiment(
    experiment: Experiment,
    options: Options,
    dry_run: bool,
    look: int | None = None,
    logs: Sequence[str] | None = None,
) -> int:
    if logs:
        from runner.launcher.logged_workload import measure_workload

        experiment = replace(experiment, workload=measure_workload(logs, experiment.prices))
    # What has been imported is never freed, so keep the garbage collector off it.
    gc.freeze()
    sweep = plan_sweep(replace(experiment, look=look or experiment.look), options)
    pending = pending_paid_cells(sweep.cells, output_folder())
    if any(map(makes_paid_requests, pending)):
        from runner.cli.paid_run import log_chance_of_a_verdict

        log_chance_of_a_verdict(sweep)
    if dry_run:
        spending_cap(pending, experiment.prices, enforce=False)
        sys.stdout.write(_dry_run_table(sweep))
        return 0
    # The same holds for the inputs, which are millions of objects.
    gc.freeze()
    with show_progress(len(sweep.cells)) as progress:
        run = run_sweep(sweep, output_folder(), progress, was_spent)
    with connect(run.run, views=brief_views(run)) as connection:
        report = read_report(connection, details=False)
    sys.stdout.write(render_brief(build_document(report, details=False)))
    folders = (agent_folder, unfinished_agent_folder)
    if any(folder(output_folder(), pin.cell).exists() for pin in run.cells for folder in folders):
        log.info("each item's log and patch are in %s/CELL/ITEM", os.path.relpath(output_folder() / FOLDER))
    log.info("run %s; for the full report: ctxbench report --out report.html", run.run)

    verdicts = {verdict.point: verdict for verdict in report.verdicts}
    has_unmet_requirement = False
    for requirement in sweep.require:
        actual = verdicts[requirement.point]
        if actual.verdict not in requirement.verdicts:
            has_unmet_requirement = True
            expected = " or ".join(requirement.verdicts)
            log.error("required: %s must be %s, and is %s", actual.name, expected, actual.verdict)
    has_failed_cell = any(cell["status"] in ("failed", "damaged") for cell in report.cells)
    return 1 if has_unmet_requirement or has_failed_cell else 0


def _dry_run_table(sweep: Sweep) -> str:
    rows = []
    seen = set()
    for cell in sweep.cells:
        reused = cell.key in seen or (not cell.settings.force and find_reusable(cell.key, output_folder()))
        if cell.not_applicable:
            status = "not_applicable"
        elif cell.unavailable:
            status = "unavailable"
            log.info("%s is unavailable: %s", cell_name(cell), cell.unavailable)
        elif reused:
            status = "reused"
        else:
            status = "to run"
        rows.append((cell_name(cell), len(cell.dataset.items), cell.key[:16], status))
        seen.add(cell.key)
    return format_rows(("cell", "items", "key", "status"), rows, "table")

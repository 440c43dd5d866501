"""What `run` and a plain sweep share: running an experiment and showing its outcome."""

import gc
import logging
import sys

from runner.analysis.database import connect
from runner.cli.progress import cell_name, shown_progress
from runner.io.folders import output_folder
from runner.launcher.cost_estimate import spending_cap
from runner.launcher.experiment import Experiment
from runner.launcher.options import Options
from runner.launcher.sweep import Sweep, plan_sweep, run_sweep, to_be_paid
from runner.report.content import BRIEF_VIEWS, read_report
from runner.report.tables import format_rows
from runner.report.text import brief
from runner.store.cells import find_reusable

log = logging.getLogger(__name__)


def run_experiment(experiment: Experiment, options: Options, dry_run: bool) -> int:
    sweep = plan_sweep(experiment, options)
    if dry_run:
        spending_cap(to_be_paid(sweep.cells, output_folder()), experiment.prices, is_needed=False)
        sys.stdout.write(_listing(sweep))
        return 0
    # The inputs are millions of objects that live to the end, and each full collection would walk them.
    gc.freeze()
    with shown_progress(len(sweep.cells)) as progress:
        run = run_sweep(sweep, output_folder(), progress)
    with connect(run.run, views=BRIEF_VIEWS) as connection:
        report = read_report(connection, details=False)
    sys.stdout.write(brief(report))
    log.info("run %s; for the full report: python -m runner report --out report.html", run.run)
    verdicts = {row.point: row for row in report.verdicts}
    unmet = [need for need in sweep.require if verdicts[need.point].verdict not in need.verdicts]
    for need in unmet:
        row = verdicts[need.point]
        log.error("required: %s must be %s, and is %s", row.name, " or ".join(need.verdicts), row.verdict)
    return 1 if unmet or any(cell["status"] in ("failed", "damaged") for cell in report.cells) else 0


def _listing(sweep: Sweep) -> str:
    rows, seen = [], set()
    for cell in sweep.cells:
        reused = cell.key in seen or (not cell.settings.force and find_reusable(cell.key, output_folder()))
        action = "not_applicable" if cell.not_applicable else "reused" if reused else "to run"
        action = "unavailable" if cell.unavailable and not cell.not_applicable else action
        rows.append((cell_name(cell), len(cell.dataset.items), cell.key[:16], action))
        seen.add(cell.key)
    return format_rows(("cell", "items", "key", "status"), rows, "table")

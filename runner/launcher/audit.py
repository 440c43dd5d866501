"""Audits agents' logs, and stores the result as a run with one cell."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import orjson

from runner.errors import InputError
from runner.evaluation.rules import RULES_VERSION, Rules
from runner.evaluation.scorecard import Scorecard
from runner.io.digests import file_digest, value_digest
from runner.io.duck import open_duckdb
from runner.io.folders import make_output_folder
from runner.io.provenance import source_versions
from runner.launcher.audit_changes import sample_logs, try_changes
from runner.launcher.imported_cell import imported_cell, imported_fingerprint
from runner.store.audit_rows import AUDIT_TABLES, audit_row_digests
from runner.store.cells import StoredCell
from runner.store.manifest import Fingerprint
from runner.store.pruning import lock_outputs
from runner.store.rows import result_digest, write_parquet
from runner.store.run_record import PinnedCell, RunRecord
from runner.store.runs import new_run_id, write_run
from runner.trajectories.log_set import LogSet, map_files, read_log_set
from runner.trajectories.parallel import OnProgress
from runner.trajectories.spending.rows import AuditSettings, audit_log, classifier_for

_NAME = "audit"


@dataclass(frozen=True)
class AuditInput:
    # Each as it was typed and as it was found.
    paths: Sequence[tuple[str, Path]]
    question: str = "Where does the money in these logs go?"
    # True if ctxbench made the logs up.
    is_generated: bool = False


def run_audit(
    logs: AuditInput, settings: AuditSettings, outputs: Path, progress: Callable[[str], OnProgress]
) -> RunRecord:
    # A fault in the user's rules is then found before any log is read.
    classifier_for(settings.rule_files)
    for typed, path in logs.paths:
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{typed}: an audit reads each log twice, so it needs a file and not a pipe")
    log_set = read_log_set(logs.paths, settings.reader_files, progress("reading"))
    if not any(trajectory.own_requests for trajectory in log_set.trajectories):
        raise InputError(
            f"{', '.join(typed for typed, _ in logs.paths)}: these logs hold no request to a model"
        )
    make_output_folder(outputs)
    with lock_outputs(outputs):
        cell = _store_cell(logs, log_set, settings, outputs, progress)
        run = _run_record(logs, settings, cell, outputs)
        write_run(run, outputs)
    return run


def _store_cell(
    logs: AuditInput,
    log_set: LogSet,
    settings: AuditSettings,
    outputs: Path,
    progress: Callable[[str], OnProgress],
) -> StoredCell:
    with imported_cell(_fingerprint(log_set, settings), outputs) as cell:
        digests, count = _write_tables(cell.id, log_set, settings, cell.scratch, cell.stage, progress)
        return cell.publish(
            outcomes={"ok": count},
            result_digest=result_digest(digests),
            items=count,
            gold_method="the logs' own usage",
            simulated=logs.is_generated,
            notes=[f"logs read: {len(log_set.logs):,}", *log_set.notes()],
        )


def _write_tables(
    cell_id: str,
    log_set: LogSet,
    settings: AuditSettings,
    scratch: Path,
    stage: Path,
    progress: Callable[[str], OnProgress],
) -> tuple[list[str], int]:
    """Spools each log's rows as they come, so that memory does not grow with them."""
    digests: list[str] = []
    trajectory_count = 0
    spools = {table: scratch / f"{table}.jsonl" for table in AUDIT_TABLES}
    with ExitStack() as stack:
        files = {table: stack.enter_context(path.open("wb")) for table, path in spools.items()}
        paths = [billed.file for billed in log_set.logs]
        for tables in chain(
            map_files(partial(audit_log, settings), log_set.logs, paths, progress("auditing")),
            map_files(
                partial(try_changes, settings), sample_logs(log_set.logs), paths, progress("replaying")
            ),
        ):
            trajectory_count += len(tables.get("trajectories", ()))
            for table, rows in tables.items():
                digests += audit_row_digests(table, rows)
                files[table].writelines(
                    orjson.dumps({"cell": cell_id, **row}, default=float) + b"\n" for row in rows
                )
    with open_duckdb() as connection:
        for table, spool in spools.items():
            write_parquet(connection, table, spool, stage)
    return digests, trajectory_count


def _fingerprint(log_set: LogSet, settings: AuditSettings) -> Fingerprint:
    requests = [
        value_digest([request.id or "" for request in trajectory.own_requests])
        for trajectory in log_set.trajectories
    ]
    own_files = (*settings.reader_files, *settings.rule_files)
    return imported_fingerprint(
        config={"task": {"name": _NAME, "prices": dict(settings.prices)}},
        items=value_digest(sorted(requests)),
        code={f"file {number}": file_digest(path) for number, path in enumerate(own_files, 1)},
    )


def _run_record(logs: AuditInput, settings: AuditSettings, cell: StoredCell, outputs: Path) -> RunRecord:
    assert cell.manifest.sha256
    now = datetime.now(UTC)
    pin = PinnedCell(
        cell=cell.id,
        manifest_sha256=cell.manifest.sha256,
        reused=False,
        point=0,
        trial=1,
        name=_NAME,
        overrides={},
        label=_NAME,
        arm_label=_NAME,
        setting="",
        choices={"corpus": "logs", "task": _NAME, "arm": _NAME},
    )
    return RunRecord(
        run=new_run_id(now),
        created=now.isoformat(timespec="seconds"),
        ctxbench=version("ctxbench"),
        source=source_versions(outputs),
        spec=None,
        question=logs.question,
        rules=Rules(),
        prices=settings.prices,
        comparisons=[],
        require=[],
        cells=[pin],
        scorecards=[Scorecard(gates=[])],
        rules_version=RULES_VERSION,
        is_audit=True,
    )

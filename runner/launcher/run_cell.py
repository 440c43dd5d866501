"""Runs one cell and stores it, whatever became of it."""

import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from runner.contract import FAILURES, Unavailable
from runner.errors import CellFailed, one_line
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.overhead import overhead_costs
from runner.execution.shared_indexes import SharedIndex
from runner.io.masking import Masker
from runner.launcher.fingerprint import has_changed
from runner.models.metering.cap import Cap
from runner.models.metering.journal import Journal, journal_path, open_journal
from runner.models.metering.ledger import ledger_scores
from runner.models.metering.meter import Meter
from runner.store.cells import LOG, StoredCell, new_cell_id, publish
from runner.store.rows import RowWriter, save_ledger
from runner.tasks.loops.choice import results

_MAX_LOG_BYTES = 64 << 10
_LISTED_FILES = 50


def run_cell(
    cell: Cell,
    outputs: Path,
    contended: bool,
    cancel: threading.Event,
    advance: Callable[[], None],
    cap: Cap | None = None,
    index: SharedIndex | None = None,
) -> StoredCell:
    started, cell_id = time.monotonic(), new_cell_id(cell.key)
    (outputs / "work").mkdir(parents=True, exist_ok=True)
    journal = journal_path(outputs, cell.key)
    with (
        tempfile.TemporaryDirectory(dir=outputs / "work", ignore_cleanup_errors=True) as work,
        ExitStack() as held,
    ):
        scratch, stage = Path(work), Path(work, "cell")
        stage.mkdir()
        arm = Arm(cell, scratch, scratch / LOG, cancel, index)
        outcome: dict[str, Any]
        try:
            if cell.not_applicable:
                outcome = {"status": "not_applicable", "reason": cell.not_applicable}
            elif cell.unavailable:
                outcome = {"status": "unavailable", "reason": cell.unavailable}
            else:
                if model_handle := cell.model_handle:
                    kept = held.enter_context(open_journal(journal)) if model_handle.is_paid else Journal()
                    count, policy = cell.tokenizer.count, cell.settings.prompt_cache
                    arm.meter = Meter(
                        model_handle,
                        count,
                        policy,
                        cap or Cap(),
                        kept,
                        arm.mask.secrets,
                        arm.check,
                        cell.priced_as,
                    )
                outcome = _measure(cell, arm, RowWriter(cell_id, scratch, arm.mask), stage, advance)
        except Unavailable as error:
            outcome = {"status": "unavailable", "reason": one_line(error)}
        except CellFailed as error:
            outcome = {"status": "failed", "reason": one_line(error)}
        finally:
            arm.discard()
        # A cell that failed has a bill too.
        if arm.meter and (ledger := arm.meter.rows([item.id for item in cell.dataset.items])):
            save_ledger(cell_id, ledger, scratch, stage)
        _keep_log_tail(scratch / LOG, stage / LOG, arm.mask)
        facts = {
            **cell.describe(),
            **outcome,
            "notes": [*cell.notes, *arm.notes],
            "costs": arm.costs
            | overhead_costs(arm.overhead, cell.tokenizer)
            | {"wall_ms": (time.monotonic() - started) * 1000},
            "contended": contended,
        }
        if arm.overhead:
            facts["footprint"] = [arm.mask(name) for name in islice(arm.overhead.footprint, _LISTED_FILES)]
        stored = publish(cell_id, stage, facts, outputs)
        # It ran to its end, so there is nothing to resume.
        if "outcomes" in outcome:
            journal.unlink(missing_ok=True)
        return stored


def _measure(
    cell: Cell, arm: Arm, rows: RowWriter, stage: Path, advance: Callable[[], None]
) -> dict[str, Any]:
    outcomes: Counter[str] = Counter()
    first_reason = None
    with rows:
        arm.open()
        for result in results(cell, arm):
            spent = ledger_scores(arm.meter.account(result.item.id).rows) if arm.meter else {}
            rows.add(replace(result, scores={**result.scores, **spent}) if spent else result)
            outcomes[result.status] += 1
            if first_reason is None and result.status in (*FAILURES, "degraded"):
                first_reason = f"{result.item.id}: {result.reason or result.status}"
            advance()
        arm.close()
    if has_changed(cell.fingerprint, cell.config):
        raise CellFailed(
            "its code or files were edited during the sweep, so its key would be false; run it again"
        )
    # An arm that never worked is a fault to fix and run again, not a score of zero to reuse.
    never_worked = set(outcomes) <= set(FAILURES)
    return {
        "status": "failed" if never_worked else "ok",
        "reason": f"every item failed; the first was {first_reason}" if never_worked else None,
        "outcomes": dict(outcomes),
        "first_problem": first_reason,
        "result_digest": rows.save(stage),
    }


def _keep_log_tail(log: Path, kept: Path, mask: Masker) -> None:
    if log.exists() and (size := log.stat().st_size):
        with log.open("rb") as file:
            file.seek(max(0, size - _MAX_LOG_BYTES))
            kept.write_text(mask(file.read().decode(errors="replace")), encoding="utf-8")

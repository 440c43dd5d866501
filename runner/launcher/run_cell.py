"""Runs one cell and stores the outcome, whether it succeeded or failed."""

import logging
import os
import platform
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, zip_longest
from pathlib import Path

from runner.contract import FAILURES, Unavailable
from runner.errors import CellFailed, one_line
from runner.evaluation.scoring import SCORING_VERSION
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.overhead import overhead_costs
from runner.execution.pointers import PointerDetector
from runner.execution.scorers import ResultScorer
from runner.execution.shared_indexes import SharedIndex
from runner.io.masking import Masker
from runner.launcher.fingerprint import has_changed, has_changed_data
from runner.models.metering.cap import Cap
from runner.models.metering.journal import Journal, journal_path, open_journal
from runner.models.metering.ledger import LEDGER_SCORES, ledger_scores
from runner.models.metering.meter import Meter
from runner.store.agent_files import agent_folder, save_outcomes, unfinished_agent_folder
from runner.store.cells import LOG, StoredCell, new_cell_id, publish
from runner.store.manifest import CellOutcome, CorpusFacts, Machine, Manifest
from runner.store.rows import STORED_CHARACTERS, Result, RowWriter, save_ledger
from runner.targets import VERBATIM

log = logging.getLogger(__name__)

_MAX_LOG_BYTES = 64 << 10
_MAX_LISTED_FILES = 50


def run_cell(
    cell: Cell,
    outputs: Path,
    contended: bool,
    cancel: threading.Event,
    advance: Callable[[], None],
    cap: Cap | None = None,
    index: SharedIndex | None = None,
) -> StoredCell:
    started = time.monotonic()
    cell_id = new_cell_id(cell.key)
    journal_file = journal_path(outputs, cell.key)
    (outputs / "work").mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=outputs / "work", ignore_cleanup_errors=True) as work,
        ExitStack() as stack,
    ):
        scratch = Path(work)
        stage = scratch / "cell"
        stage.mkdir()
        arm = Arm(cell, scratch, scratch / LOG, cancel, index)
        arm.agent_folder = unfinished_agent_folder(outputs, cell_id)
        try:
            if cell.not_applicable:
                outcome = CellOutcome(status="not_applicable", reason=cell.not_applicable)
            elif cell.unavailable:
                outcome = CellOutcome(status="unavailable", reason=cell.unavailable)
            else:
                arm.meter = _open_meter(cell, arm, cap or Cap(), journal_file, stack)
                outcome = _measure(cell, arm, RowWriter(cell_id, scratch, arm.mask), stage, advance)
        except Unavailable as error:
            outcome = CellOutcome(status="unavailable", reason=one_line(error))
        except CellFailed as error:
            outcome = CellOutcome(status="failed", reason=one_line(error))
        finally:
            arm.discard()

        # The ledger is saved even if the cell failed, because its requests were still paid for.
        if arm.meter:
            ledger = arm.meter.rows([item.id for item in cell.dataset.items])
            if ledger:
                save_ledger(cell_id, ledger, scratch, stage)
        # What an arm prints may quote a private transcript.
        if not (cell.dataset.replay_settings and cell.dataset.replay_settings.is_private):
            _save_log_tail(scratch / LOG, stage / LOG, arm.mask)
        wall_ms = (time.monotonic() - started) * 1000
        manifest = _build_manifest(cell_id, cell, arm, outcome, wall_ms, contended)
        stored = publish(manifest, stage, outputs)
        if outcome.outcomes is not None:
            # Every item was run, so there is nothing to resume.
            journal_file.unlink(missing_ok=True)
            if arm.agent_folder.exists():
                arm.agent_folder.rename(agent_folder(outputs, cell_id))
        return stored


def _open_meter(cell: Cell, arm: Arm, cap: Cap, journal_file: Path, stack: ExitStack) -> Meter | None:
    model = cell.model_handle
    if model is None:
        return None
    journal = stack.enter_context(open_journal(journal_file)) if model.is_paid else Journal()
    if journal.has_entries:
        log.info("%s resumes, and does not pay again for what it finished", cell.names.name)
    return Meter(
        model,
        cell.tokenizer.count,
        cell.settings.prompt_cache,
        cap,
        journal,
        arm.mask.secrets,
        arm.raise_if_stopped,
        cell.priced_as,
    )


def run_loop(cell: Cell, arm: Arm) -> Iterator[Result]:
    """Yields the task's results with all their scores, checking their order: the gate pairs by position."""
    scorer = ResultScorer(cell)
    task = cell.point.choices["task"]
    results = cell.loop.run(cell, arm)
    if not isinstance(results, Iterable):
        raise CellFailed(
            f"the loop of task={task} returned {type(results).__name__}; make it yield its results"
        )
    for item, result in zip_longest(cell.dataset.items, results):
        if item is None or not isinstance(result, Result) or result.item.id != item.id:
            place = f"item {item.id!r}" if item else "the end"
            raise CellFailed(f"at {place}: the loop of task={task} must yield one Result per item, in order")
        reserved = sorted(result.scores.keys() & LEDGER_SCORES)
        if reserved:
            raise CellFailed(
                f"the loop of task={task} scores {reserved[0]}, which only the meter may count; drop it"
            )
        if arm.meter:
            usage_scores = ledger_scores(arm.meter.account(item.id).rows)
            result = replace(result, scores={**result.scores, **usage_scores})
        yield scorer.add_scores(result)


def _measure(cell: Cell, arm: Arm, rows: RowWriter, stage: Path, advance: Callable[[], None]) -> CellOutcome:
    outcomes: Counter[str] = Counter()
    first_problem = None
    is_verbatim = cell.config["render"].get("_target_") == VERBATIM
    detector = PointerDetector(cell.snapshot.corpus)
    pointer_replies = 0
    successes = {}
    with rows:
        arm.open()
        for result in run_loop(cell, arm):
            rows.add(result)
            outcomes[result.status] += 1
            successes[result.item.id] = result.scores.get("success", 0)
            if first_problem is None and result.status in (*FAILURES, "degraded"):
                first_problem = f"{result.item.id}: {result.reason or result.status}"
            if is_verbatim and not result.messages:
                pointer_replies += detector.is_pointers(result.context[:STORED_CHARACTERS], result.hits)
            advance()
        arm.close()
    if arm.agent_folder and arm.agent_folder.exists():
        save_outcomes(arm.agent_folder, successes)
    if has_changed(cell.fingerprint, cell.config):
        raise CellFailed(
            "its code or files were edited during the sweep, so its key is out of date; run it again"
        )
    if has_changed_data(cell.fingerprint, cell.config):
        arm.notes.append("a file that its settings name changed while it ran, so it will not be reused")
    # If every item failed, the cell fails, so that it is run again instead of reused with a score of zero.
    all_failed = set(outcomes) <= set(FAILURES)
    return CellOutcome(
        status="failed" if all_failed else "ok",
        reason=f"every item failed; the first was {first_problem}" if all_failed else None,
        outcomes=dict(outcomes),
        first_problem=first_problem,
        pointer_replies=pointer_replies if is_verbatim else None,
        result_digest=rows.save(stage),
    )


def _build_manifest(
    cell_id: str, cell: Cell, arm: Arm, outcome: CellOutcome, wall_ms: float, contended: bool
) -> Manifest:
    manifest = Manifest(
        cell=cell_id,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        machine=Machine(system=platform.system(), processor=platform.machine(), cores=os.cpu_count()),
        key=cell.key,
        fingerprint=cell.fingerprint,
        corpus=CorpusFacts(**cell.snapshot.facts),
        items=len(cell.dataset.items),
        snapshots=len(cell.dataset.snapshots) or 1,
        gold_method=cell.dataset.method,
        scoring_version=SCORING_VERSION,
        tokens_estimated=cell.tokenizer.is_estimate,
        notes=[*cell.notes, *arm.notes],
        costs={**arm.costs, **overhead_costs(arm.overhead, cell.tokenizer), "wall_ms": wall_ms},
        contended=contended,
        **outcome.to_json(),
    )
    if cell.tool:
        manifest = manifest.updated(tool=cell.tool)
    if cell.model_handle:
        manifest = manifest.updated(**cell.model_handle.describe())
    if arm.overhead:
        files = islice(arm.overhead.footprint, _MAX_LISTED_FILES)
        manifest = manifest.updated(footprint=[arm.mask(name) for name in files])
    return manifest


def _save_log_tail(source: Path, destination: Path, mask: Masker) -> None:
    size = source.stat().st_size if source.exists() else 0
    if not size:
        return
    with source.open("rb") as file:
        file.seek(max(0, size - _MAX_LOG_BYTES))
        tail = file.read().decode(errors="replace")
    destination.write_text(mask(tail), encoding="utf-8")

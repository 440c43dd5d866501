"""The edit loop: write a change, wait until the arm answers rightly, then ask for what is gone."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from runner.contract import FAILURES, Hit, Reply
from runner.corpora.snapshot import Snapshot
from runner.errors import CallFailed
from runner.evaluation.items import Edit, Item
from runner.execution.answers import Answer, check_reply, failed_answer, render_answer, score_answer
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.loop import Loop
from runner.store.rows import Result
from runner.tasks.loops.rank import ask

# Between questions, as a share of the time waited so far: it bounds what polling adds to a figure.
_PAUSE = 0.05


def edit(cell: Cell, arm: Arm) -> Iterator[Result]:
    if cell.point.is_oracle:
        for item in cell.dataset.items:
            result = ask(item, cell, arm)
            fresh = {"stale": 0.0} if item.edit and item.edit.old else {}
            yield replace(result, scores={**result.scores, **fresh, "timed_out": 0.0})
        return
    for item in cell.dataset.items:
        assert item.edit
        with arm.on_behalf_of(item.id):
            answer = _follow(item, item.edit, cell, arm)
        yield score_answer(item, answer, cell)


def _follow(item: Item, change: Edit, cell: Cell, arm: Arm) -> Answer:
    snapshot = cell.snapshot_of(item)
    # Until shown otherwise. A timeout is stored as the deadline, which is the least that it took.
    measures = {"queryable_ms": change.deadline * 1000, "timed_out": 1.0} | (
        {"stale": 1.0} if change.old else {}
    )

    def search(query: str) -> tuple[Reply, float]:
        reply, elapsed_ms = arm.search(query, cell.settings.k)
        return check_reply(reply, snapshot, arm.mask), elapsed_ms

    try:
        # With `limit`, the edits in between are made too, off the clock.
        if arm.move_to(cell.dataset.snapshots[change.before]):
            arm.settle()
        moved = arm.move_to(snapshot)
        assert moved
        written, measures["update_ms"] = moved
        while True:
            reply, measures["latency_ms"] = search(item.query)
            waited, is_right = time.perf_counter() - written, _is_right(reply, change, snapshot)
            # A rebuilt index is done changing; an updated one may still be catching up.
            if is_right or waited > change.deadline or "update" not in arm.methods or _is_unsupported(reply):
                break
            time.sleep(min(waited * _PAUSE, change.deadline - waited))
        if is_right or waited > change.deadline:
            measures |= {"queryable_ms": waited * 1000, "timed_out": float(waited > change.deadline)}
        if change.old:
            former = reply if change.old.symbol == item.query else search(change.old.symbol or "")[0]
            measures["stale"] = float(not _has_forgotten(former, change.old, snapshot))
    except CallFailed as failure:
        return failed_answer(
            failure, {"update_ms": failure.elapsed_ms, "latency_ms": failure.elapsed_ms} | measures
        )
    return render_answer(reply, snapshot, arm, measures)


def _is_unsupported(reply: Reply) -> bool:
    return reply.status == "unsupported"


def _is_right(reply: Reply, change: Edit, snapshot: Snapshot) -> bool:
    if change.new is None:
        assert change.old
        return _has_forgotten(reply, change.old, snapshot)
    return reply.status not in FAILURES and any(_covers(hit, change.new) for hit in reply.hits)


def _has_forgotten(reply: Reply, old: Hit, snapshot: Snapshot) -> bool:
    return reply.status not in FAILURES and not _resolves(reply.hits, old, snapshot)


def _resolves(hits: Sequence[Hit], old: Hit, snapshot: Snapshot) -> bool:
    """Whether the answer to an old name still points at the old place."""
    there = [hit for hit in hits if hit.document == old.document]
    if there and old.document not in snapshot.corpus:
        return True
    if any(re.split(r"[.:/]", hit.symbol or "")[-1] == old.symbol for hit in there):
        return True
    # Without a symbol, only the first hit that is no true match counts: a fresh index may well return
    # these lines further down.
    first = next((hit for hit in hits if not _mentions(hit, old, snapshot)), None)
    return first is not None and not first.symbol and _covers(first, old)


def _mentions(hit: Hit, old: Hit, snapshot: Snapshot) -> bool:
    """The function's new place, or a call that the edit left behind."""
    lines = snapshot.corpus[hit.document].lines if hit.document in snapshot.corpus else []
    return any((old.symbol or "") in line for line in lines[(hit.start or 1) - 1 : hit.end])


def _covers(hit: Hit, place: Hit) -> bool:
    line = place.start or 1
    return hit.document == place.document and (hit.start or 1) <= line <= (hit.end or line)


EDIT_LOOP = Loop(edit)

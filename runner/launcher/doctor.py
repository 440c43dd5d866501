"""Starts an arm and puts a few questions to it, storing nothing: what `doctor` shows."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from runner.contract import Exchange, Hit, Relation, Reply
from runner.errors import CallFailed
from runner.evaluation.gold.python_definitions import python_definitions
from runner.execution.answers import check_reply
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.launcher.run_cell import run_loop
from runner.tasks.variants import split

_NOWHERE = "zzqxv_jjwkp"


@dataclass(frozen=True)
class DoctorResult:
    title: str
    reply: Reply
    # Whether the answer is right, where that is known.
    is_right: bool | None = None


@contextmanager
def started_arm(cell: Cell) -> Iterator[Arm]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        arm = Arm(cell, Path(scratch), Path(scratch, "log"), threading.Event())
        try:
            arm.open()
            yield arm
        finally:
            arm.discard()


def doctor_results(cell: Cell, arm: Arm, tries_everything: bool) -> Iterator[DoctorResult]:
    """The task's own items and then, if asked, one question for each other capability."""
    for result in run_loop(cell, arm):
        shown = result.exchanges or [Exchange(result.item.query, result.context)]
        reply = Reply(result.hits, None, result.status, result.reason, shown)
        score = result.scores.get("recall", result.scores.get("acc_at_1"))
        gold = ", ".join(list(result.item.qrels)[:3]) or "nothing"
        yield DoctorResult(
            f"{result.item.query[:100]} (gold: {gold})", reply, None if score is None else score > 0
        )
    if tries_everything and not cell.point.is_oracle:
        yield from _other_capabilities(cell, arm)


def _other_capabilities(cell: Cell, arm: Arm) -> Iterator[DoctorResult]:
    corpus, k = cell.snapshot.corpus, cell.settings.k
    functions = [d for d in python_definitions(cell.snapshot)[0] if d.is_callable and d.name[0] != "_"]
    # One that is called, and long enough to call others.
    called = (
        d for d in functions if d.end - d.start > 3 and any(f".{d.name}(" in file.text for file in corpus)
    )
    function = next(called, None)
    words = split(function.name if function else cell.dataset.items[0].query)
    questions: dict[str, Callable[[], tuple[Reply, float]]] = {
        f"{_NOWHERE} (a name that is nowhere)": lambda: arm.search(_NOWHERE, k),
        f"{words} (as a search)": lambda: arm.search(words, k, is_text=True),
    }
    if function and "related" in arm.methods:
        target = Hit(function.document, function.start, function.end, function.qualified)
        questions |= {f"{r} of {target.symbol}": partial(arm.related, target, r) for r in get_args(Relation)}
    for title, ask in questions.items():
        try:
            yield DoctorResult(title, check_reply(ask()[0], cell.snapshot, arm.mask))
        except CallFailed as failure:
            yield DoctorResult(title, Reply(status=failure.status, reason=str(failure)))

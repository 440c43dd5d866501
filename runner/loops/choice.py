"""Which loop a cell's task needs."""

from collections.abc import Iterator

from runner.launch.arm import Arm
from runner.loops.converse import converse
from runner.loops.edit import edit
from runner.loops.rank import rank
from runner.loops.remember import remember
from runner.loops.retell import retell
from runner.planning.plan import Cell
from runner.store.rows import Result


def results(cell: Cell, arm: Arm) -> Iterator[Result]:
    if cell.questions.dialogues:
        return retell(cell, arm)
    if cell.questions.brief:
        return converse(cell, arm)
    if cell.timeline:
        return remember(cell, arm)
    return edit(cell, arm) if any(item.edit for item in cell.questions.items) else rank(cell, arm)

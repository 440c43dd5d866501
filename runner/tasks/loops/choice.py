"""Which loop a cell's task needs."""

from collections.abc import Iterator

from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.store.rows import Result
from runner.tasks.loops.agent import run_agent
from runner.tasks.loops.edit import edit
from runner.tasks.loops.memory import rank_with_memory
from runner.tasks.loops.rank import rank
from runner.tasks.loops.replay import run_replay


def results(cell: Cell, arm: Arm) -> Iterator[Result]:
    if cell.dataset.trajectories:
        return run_replay(cell, arm)
    if cell.dataset.agent_task:
        return run_agent(cell, arm)
    if cell.timeline:
        return rank_with_memory(cell, arm)
    return edit(cell, arm) if any(item.edit for item in cell.dataset.items) else rank(cell, arm)

"""The rank loop: put each item to the arm once, on the item's own snapshot."""

from collections.abc import Iterator

from runner.execution.answers import score_answer
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.retrieval import retrieve_and_render
from runner.store.rows import Result
from runner.worker.batches import MAX_BATCH_SIZE


def rank(cell: Cell, arm: Arm) -> Iterator[Result]:
    items, k = cell.dataset.items, cell.settings.k
    is_plain = not cell.point.is_oracle and not any(item.related or item.snapshot for item in items)
    queries = [item.query for item in items]
    for number, item in enumerate(items):
        if is_plain and arm.can_ask_ahead:
            arm.ask_ahead(queries[number : number + MAX_BATCH_SIZE], k)
        with arm.on_behalf_of(item.id):
            answer = retrieve_and_render(item, cell, arm)
        yield score_answer(item, answer, cell)

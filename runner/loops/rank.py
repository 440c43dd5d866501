"""The rank loop: put each item to the arm once, on the item's own snapshot."""

from collections.abc import Iterator

from runner.contract import Reply
from runner.launch.arm import Arm, CallFailed
from runner.launch.batches import MOST
from runner.loops.answers import Answer, checked, failed, rendered, score
from runner.loops.oracle import Oracle
from runner.planning.plan import Cell
from runner.store.rows import Result
from runner.tasks.items import Item

_NO_RELATED = Reply(status="unsupported", reason="the retriever has no related()")


def rank(cell: Cell, arm: Arm) -> Iterator[Result]:
    items, k = cell.questions.items, cell.settings.k
    is_plain = not cell.point.is_oracle and not any(item.related or item.snapshot for item in items)
    queries = [item.query for item in items]
    for number, item in enumerate(items):
        if is_plain and arm.can_ask_ahead:
            arm.ask_ahead(queries[number : number + MOST], k)
        with arm.on_behalf_of(item.id):
            answer = ask(item, cell, arm)
        yield score(item, answer, cell)


def ask(item: Item, cell: Cell, arm: Arm) -> Answer:
    found = retrieve(item, cell, arm)
    return found if found.is_final else rendered(found.reply, cell.snapshot_of(item), arm, found.measures)


def retrieve(item: Item, cell: Cell, arm: Arm) -> Answer:
    """The checked reply, with no text yet."""
    oracle = Oracle(cell.config["render"].get("max_lines")) if cell.point.is_oracle else None
    timings: dict[str, float] = {}
    snapshot, k, step = cell.snapshot_of(item), cell.settings.k, "update_ms"
    try:
        if (moved := arm.move_to(snapshot)) and not oracle:
            timings[step] = moved[1] + arm.settle()
        step = "latency_ms"
        if oracle:
            reply = Reply(oracle.hits(item, k))
        elif item.related is None:
            reply, timings[step] = arm.search(item.query, k)
        elif "related" in arm.methods:
            reply, timings[step] = arm.related(item.related.target, item.related.relation)
        else:
            return Answer(_NO_RELATED, "", {})
    except CallFailed as failure:
        return failed(failure, timings | {step: failure.elapsed_ms})
    return Answer(checked(reply, snapshot, arm.mask), "", timings, is_final=False)

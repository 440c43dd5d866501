"""Puts one item to the arm's retriever, or to the oracle."""

from runner.contract import Reply
from runner.errors import CallFailed
from runner.evaluation.items import Item
from runner.execution.answers import Answer, check_reply, failed_answer, render_answer
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.oracle import Oracle

_NO_RELATED = Reply(status="unsupported", reason="the retriever has no related()")


def retrieve_and_render(item: Item, cell: Cell, arm: Arm) -> Answer:
    found = retrieve(item, cell, arm)
    return (
        found if found.is_final else render_answer(found.reply, cell.snapshot_of(item), arm, found.measures)
    )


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
        return failed_answer(failure, timings | {step: failure.elapsed_ms})
    return Answer(check_reply(reply, snapshot, arm.mask), "", timings, is_final=False)

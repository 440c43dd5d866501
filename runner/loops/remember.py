"""The rank loop with a memory: the items in time order, and memory's words first in the context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from runner.contract import FAILURES, Recall, Recollection, Reply
from runner.launch.arm import Arm, CallFailed
from runner.loops.answers import Answer, checked, failed, rendered, score
from runner.loops.rank import retrieve
from runner.metering.budget import Ruler
from runner.past.timeline import Step
from runner.planning.plan import Cell
from runner.store.rows import Result


def remember(cell: Cell, arm: Arm) -> Iterator[Result]:
    assert cell.timeline
    done: dict[str, Result] = {}
    # Rows keep the items' own order, which is the baseline's.
    waiting = [item.id for item in reversed(cell.questions.items)]
    for number, step in enumerate(cell.timeline.steps):
        with arm.on_behalf_of(step.item.id if number else None):
            learn_ms = arm.teach("memory.learn", list(step.learn)) if step.learn else 0.0
        if not number:
            arm.costs["index_ms"], learn_ms = arm.costs["index_ms"] + learn_ms, 0.0
        with arm.on_behalf_of(step.item.id):
            done[step.item.id] = _asked(step, learn_ms, cell, arm)
        while waiting and waiting[-1] in done:
            yield done.pop(waiting.pop())


def _asked(step: Step, learn_ms: float, cell: Cell, arm: Arm) -> Result:
    item, snapshot, leak = step.item, cell.snapshot_of(step.item), {"leaked": float(bool(step.leak))}
    found = retrieve(item, cell, arm)
    reply, measures = found.reply, {**found.measures, **leak}
    if reply.status in (*FAILURES, "unsupported"):
        ended = (
            replace(found, measures=measures) if found.is_final else rendered(reply, snapshot, arm, measures)
        )
        return score(item, ended, cell)
    try:
        recall, recall_ms = arm.ask("memory.recall", item.query, reply.hits, cell.settings.k)
    except CallFailed as failure:
        return score(item, failed(failure, measures | {"memory_ms": learn_ms + failure.elapsed_ms}), cell)
    measures |= {"memory_ms": learn_ms + recall_ms, "latency_ms": measures["latency_ms"] + recall_ms}
    status = "ok" if reply.status == "empty" else reply.status
    merged = checked(replace(reply, hits=recall.hits, status=status), snapshot, arm.mask)
    answer = rendered(merged, snapshot, arm, measures)
    said = "".join(f"{memory.text}\n" for memory in recall.memories if memory.text)
    ruler = Ruler(said, cell.tokenizer)
    sent = said[: ruler.cut(cell.settings.budget)]
    shown = [memory for memory in recall.memories if memory.text in sent]
    more = {"memory_tokens": ruler.tokens(len(sent)), **_rates(recall, shown, reply, cell)}
    whole = Answer(answer.reply, said + answer.text, {**answer.measures, **more})
    return replace(score(item, whole, cell), memories=recall.memories)


def _rates(recall: Recall, shown: Sequence[Recollection], unaided: Reply, cell: Cell) -> dict[str, float]:
    assert cell.timeline
    channels, decoys = {memory.channel for memory in shown}, cell.timeline.decoys
    rates = {"episode_recalled": float("episode" in channels), "hint_injected": float("skill" in channels)}
    if decoys:
        added = {hit.document for hit in recall.hits} - {hit.document for hit in unaided.hits}
        planted = {d for m in recall.memories for d in m.documents} & set().union(*decoys.values())
        rates["decoy_ranked"] = float(bool(added & planted))
        # The placebo parts a decoy from its document, so it is followed by the document.
        rates["decoy_injected"] = float(any(planted.intersection(memory.documents) for memory in shown))
    return rates

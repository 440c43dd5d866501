"""The rank loop with a memory: the items in time order, and memory's words first in the context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from runner.contract import FAILURES, Recall, Recollection, Reply
from runner.errors import CallFailed
from runner.evaluation.episodes.timeline import Step
from runner.execution.answers import Answer, check_reply, failed_answer, render_answer, score_answer
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.execution.retrieval import retrieve
from runner.models.tokenizers.truncation import TokenTruncator
from runner.store.rows import Result


def rank_with_memory(cell: Cell, arm: Arm) -> Iterator[Result]:
    assert cell.timeline
    done: dict[str, Result] = {}
    # Rows keep the items' own order, which is the baseline's.
    waiting = [item.id for item in reversed(cell.dataset.items)]
    for number, step in enumerate(cell.timeline.steps):
        with arm.on_behalf_of(step.item.id if number else None):
            learn_ms = arm.call_and_replay_on_restart("memory.learn", list(step.learn)) if step.learn else 0.0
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
            replace(found, measures=measures)
            if found.is_final
            else render_answer(reply, snapshot, arm, measures)
        )
        return score_answer(item, ended, cell)
    try:
        recall, recall_ms = arm.ask("memory.recall", item.query, reply.hits, cell.settings.k)
    except CallFailed as failure:
        return score_answer(
            item, failed_answer(failure, measures | {"memory_ms": learn_ms + failure.elapsed_ms}), cell
        )
    measures |= {"memory_ms": learn_ms + recall_ms, "latency_ms": measures["latency_ms"] + recall_ms}
    status = "ok" if reply.status == "empty" else reply.status
    merged = check_reply(replace(reply, hits=recall.hits, status=status), snapshot, arm.mask)
    answer = render_answer(merged, snapshot, arm, measures)
    said = "".join(f"{memory.text}\n" for memory in recall.memories if memory.text)
    truncator = TokenTruncator(said, cell.tokenizer)
    sent = said[: truncator.cut(cell.settings.budget)]
    shown = [memory for memory in recall.memories if memory.text in sent]
    more = {"memory_tokens": truncator.tokens(len(sent)), **_rates(recall, shown, reply, cell)}
    whole = Answer(answer.reply, said + answer.text, {**answer.measures, **more})
    return replace(score_answer(item, whole, cell), memories=recall.memories)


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

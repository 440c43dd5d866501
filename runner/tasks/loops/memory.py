"""The rank loop with a memory: asks items in time order, and puts recalled text first in the context."""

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
    finished: dict[str, Result] = {}
    # Results are yielded in the dataset's order, to match the baseline's. The next id is at the end.
    pending_ids = [item.id for item in reversed(cell.dataset.items)]
    for index, step in enumerate(cell.timeline.steps):
        # What is learned before the first item is part of building the index, so no item pays for it.
        is_first = index == 0
        with arm.charging_to(None if is_first else step.item.id):
            learn_ms = arm.call_and_replay_on_restart("memory.learn", list(step.learn)) if step.learn else 0.0
        if is_first:
            arm.costs["index_ms"] += learn_ms
            learn_ms = 0.0
        with arm.charging_to(step.item.id):
            finished[step.item.id] = _ask_with_memory(step, learn_ms, cell, arm)
        while pending_ids and pending_ids[-1] in finished:
            yield finished.pop(pending_ids.pop())


def _ask_with_memory(step: Step, learn_ms: float, cell: Cell, arm: Arm) -> Result:
    item = step.item
    snapshot = cell.snapshot_of(item)
    retrieved = retrieve(item, cell, arm)
    reply = retrieved.reply
    measures = {**retrieved.measures, "leaked": float(bool(step.leak))}
    if reply.status in (*FAILURES, "unsupported"):
        if retrieved.is_final:
            answer = replace(retrieved, measures=measures)
        else:
            answer = render_answer(reply, snapshot, arm, measures)
        return score_answer(item, answer, cell)

    try:
        recall, recall_ms = arm.ask("memory.recall", item.query, reply.hits, cell.settings.k)
    except CallFailed as failure:
        measures["memory_ms"] = learn_ms + failure.elapsed_ms
        return score_answer(item, failed_answer(failure, measures), cell)
    measures["memory_ms"] = learn_ms + recall_ms
    measures["latency_ms"] += recall_ms
    # Memory may have added hits to an empty reply. `check_reply` marks it as empty again if not.
    status = "ok" if reply.status == "empty" else reply.status
    merged_reply = check_reply(replace(reply, hits=recall.hits, status=status), snapshot, arm.mask)
    rendered = render_answer(merged_reply, snapshot, arm, measures)

    memory_text = "".join(f"{memory.text}\n" for memory in recall.memories if memory.text)
    truncator = TokenTruncator(memory_text, cell.tokenizer)
    delivered_text = memory_text[: truncator.cut(cell.settings.budget)]
    delivered_memories = [memory for memory in recall.memories if memory.text in delivered_text]
    all_measures = {
        **rendered.measures,
        "memory_tokens": truncator.tokens(len(delivered_text)),
        **_recall_scores(recall, delivered_memories, reply, cell),
    }
    answer = Answer(rendered.reply, memory_text + rendered.text, all_measures)
    return replace(score_answer(item, answer, cell), memories=recall.memories)


def _recall_scores(
    recall: Recall, delivered_memories: Sequence[Recollection], retriever_reply: Reply, cell: Cell
) -> dict[str, float]:
    assert cell.timeline
    channels = {memory.channel for memory in delivered_memories}
    scores = {"episode_recalled": float("episode" in channels), "hint_injected": float("skill" in channels)}
    decoys = cell.timeline.decoys
    if decoys:
        # Decoys are tracked by their documents, because the placebo gives those to other episodes.
        decoy_documents = {document for documents in decoys.values() for document in documents}
        recalled_documents = {document for memory in recall.memories for document in memory.documents}
        recalled_decoys = recalled_documents & decoy_documents
        added = {hit.document for hit in recall.hits} - {hit.document for hit in retriever_reply.hits}
        scores["decoy_ranked"] = float(bool(added & recalled_decoys))
        scores["decoy_injected"] = float(
            any(recalled_decoys.intersection(memory.documents) for memory in delivered_memories)
        )
    return scores

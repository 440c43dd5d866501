"""What the loops share: check a reply, have it rendered, cut it to the budget, and score it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from runner.contract import FAILURES, Reply, Status
from runner.corpora.paths import document_id
from runner.corpora.snapshot import Snapshot
from runner.errors import CallFailed, one_line
from runner.evaluation.gold.outline import symbol_id
from runner.evaluation.items import Item
from runner.evaluation.scoring.evidence import evidence_scores
from runner.evaluation.scoring.ranking import ranking_scores
from runner.evaluation.scoring.sets import set_scores
from runner.execution.arm import Arm
from runner.execution.cell import Cell
from runner.io.masking import Masker, without_folders
from runner.io.text import storable
from runner.models.tokenizers.truncation import TokenTruncator
from runner.store.rows import Result


@dataclass(frozen=True)
class Answer:
    reply: Reply
    text: str
    # What the loop measured itself: timings, and the like.
    measures: Mapping[str, float]
    # False while the reply is still to be rendered.
    is_final: bool = True


def failed_answer(failure: CallFailed, measures: Mapping[str, float]) -> Answer:
    return Answer(Reply(status=failure.status, reason=str(failure)), "", measures)


@lru_cache(1024)
def _shown(via: str, mask: Masker) -> str:
    return without_folders(mask(via))


def check_reply(reply: Reply, snapshot: Snapshot, mask: Masker) -> Reply:
    """Hits under their documents' ids. One that points nowhere keeps its rank, and is reported."""
    hits, problem = [], None
    for hit in reply.hits:
        name = document_id(hit.document, snapshot)
        if name is None:
            problem = f"{mask(hit.document)!r} is not in the corpus"
        elif hit.start and hit.start > max(1, len(snapshot.corpus[name].lines)):
            problem = f"{name} has no line {hit.start}"
        via = hit.via and _shown(hit.via, mask)
        is_same = name == hit.document and via == hit.via
        hits.append(
            hit if is_same else replace(hit, document=name or mask.mask_with_digest(hit.document), via=via)
        )
    status: Status = reply.status
    if status == "ok":
        status = "degraded" if problem else "ok" if hits else "empty"
    return Reply(hits, reply.text, status, reply.reason or problem, reply.exchanges, reply.own_tokens)


def render_answer(reply: Reply, snapshot: Snapshot, arm: Arm, measures: Mapping[str, float]) -> Answer:
    known = [hit for hit in reply.hits if hit.document in snapshot.corpus]
    try:
        text, elapsed_ms = arm.render(reply if len(known) == len(reply.hits) else replace(reply, hits=known))
    except CallFailed as failure:
        return failed_answer(failure, {**measures, "render_ms": failure.elapsed_ms})
    return Answer(reply, storable(text), {**measures, "render_ms": elapsed_ms})


def score_answer(item: Item, answer: Answer, cell: Cell) -> Result:
    reply = answer.reply
    reason = storable(one_line(reply.reason)) if reply.reason else None
    if reply.status == "unsupported":
        return Result(item, reply.status, reason, (), "", {})
    # A failure earns nothing, but pays for whatever it sent.
    hits = () if reply.status in FAILURES else reply.hits
    ranked = [hit.document for hit in hits]
    truncator = TokenTruncator(answer.text, cell.tokenizer)
    cut = truncator.cut(cell.settings.budget)
    scores = {
        **({} if item.related else ranking_scores(ranked, item.qrels)),
        **evidence_scores(item, cell.snapshot_of(item).corpus, hits, truncator, cut),
        "coverage": float(bool(ranked)),
        "context_tokens": truncator.tokens(cut),
        "query_tokens": cell.tokenizer.count(item.query),
        "truncated": float(cut < len(answer.text)),
        **answer.measures,
    }
    if reply.exchanges:
        scores |= _call_costs(reply, truncator, scores["query_tokens"], cell)
    if item.expects_nothing:
        scores["abstained"] = float(not hits and reply.status in ("ok", "empty"))
    gold = found = None
    if item.related and cell.dataset.outline:
        gold = [symbol_id(hit.document, hit.symbol or "") for hit in item.related.answers]
        found = list(dict.fromkeys(map(cell.dataset.outline.identify, hits)))
        scores |= set_scores(found, gold)
    return Result(item, reply.status, reason, hits, answer.text[:cut], scores, gold, found, reply.exchanges)


def _call_costs(reply: Reply, delivered: TokenTruncator, query_tokens: float, cell: Cell) -> dict[str, float]:
    count, text = cell.tokenizer.count, reply.text or ""
    return {
        # Every arm is handed the query, so only what the calls add to it is the tool's cost.
        "argument_tokens": max(0, sum(count(call.request) for call in reply.exchanges) - query_tokens),
        "reply_tokens": delivered.tokens(len(text)) if text == delivered.text else count(text),
    } | ({} if reply.own_tokens is None else {"own_tokens": reply.own_tokens})

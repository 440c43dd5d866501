"""The rank loop: ask, render, cut to the budget, score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.contract import Hit, Reply, Status
from runner.corpora.paths import document_id
from runner.corpora.snapshot import Snapshot
from runner.errors import one_line
from runner.launch.arm import Arm, CallFailed
from runner.loops.oracle import Oracle
from runner.masking import Masker, without_folders
from runner.metering.budget import Ruler
from runner.planning.plan import Cell
from runner.reading.text import storable
from runner.scoring.evidence import evidence_scores
from runner.scoring.ranking import ranking_scores
from runner.store.rows import FAILURES, Result
from runner.tasks.items import Item


@dataclass(frozen=True)
class _Answer:
    reply: Reply
    text: str
    timings: dict[str, float]


def rank(cell: Cell, arm: Arm) -> Iterator[Result]:
    oracle = Oracle(cell.config["render"].get("max_lines")) if cell.point.is_oracle else None
    for item in cell.questions.items:
        yield _score(item, _ask(item, cell, arm, oracle), cell)


def _ask(item: Item, cell: Cell, arm: Arm, oracle: Oracle | None) -> _Answer:
    timings: dict[str, float] = {}
    k, step = cell.settings.k, "latency_ms"
    try:
        if oracle:
            reply = Reply(oracle.hits(item, k))
        else:
            reply, timings[step] = arm.search(item.query, k)
        reply = _checked(reply, cell.snapshot, arm.mask)
        step = "render_ms"
        known = [hit for hit in reply.hits if hit.document in cell.snapshot.corpus]
        text, timings[step] = arm.render(replace(reply, hits=known))
    except CallFailed as failure:
        timings[step] = failure.elapsed_ms
        return _Answer(Reply(status=failure.status, reason=str(failure)), "", timings)
    return _Answer(reply, storable(text), timings)


def _checked(reply: Reply, snapshot: Snapshot, mask: Masker) -> Reply:
    """Hits under their documents' ids. One that points nowhere keeps its rank, and is reported."""
    hits, problem = [], None
    for hit in reply.hits:
        name = document_id(hit.document, snapshot)
        if name is None:
            problem = f"{mask(hit.document)!r} is not in the corpus"
        elif (hit.start or 1) > max(1, len(snapshot.corpus[name].lines)):
            problem = f"{name} has no line {hit.start}"
        via = hit.via and without_folders(mask(hit.via))
        hits.append(Hit(name or mask.distinct(hit.document), hit.start, hit.end, hit.symbol, via))
    status: Status = reply.status
    if status == "ok":
        status = "degraded" if problem else "ok" if hits else "empty"
    return Reply(hits, reply.text, status, reply.reason or problem)


def _score(item: Item, answer: _Answer, cell: Cell) -> Result:
    reply = answer.reply
    reason = storable(one_line(reply.reason)) if reply.reason else None
    if reply.status == "unsupported":
        return Result(item, reply.status, reason, (), "", {})
    # A failure earns nothing, but pays for whatever it sent.
    hits = () if reply.status in FAILURES else reply.hits
    ranked = [hit.document for hit in hits]
    ruler = Ruler(answer.text, cell.tokenizer)
    cut = ruler.cut(cell.settings.budget)
    scores = {
        **ranking_scores(ranked, item.qrels),
        **evidence_scores(item, cell.snapshot.corpus, hits, ruler, cut),
        "coverage": float(bool(ranked)),
        "context_tokens": ruler.tokens(cut),
        "query_tokens": cell.tokenizer.count(item.query),
        "truncated": float(cut < len(answer.text)),
        **answer.timings,
    }
    return Result(item, reply.status, reason, hits, answer.text[:cut], scores)

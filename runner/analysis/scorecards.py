"""Finds the scorecard that each point of a stored run is judged and reported with."""

from collections.abc import Collection
from typing import get_args

from runner.evaluation.scorecard import EVIDENCE_OR_RECALL, BuiltInTable, Scorecard
from runner.io.duck import Connection, query
from runner.store.run_record import PinnedCell, RunRecord

_SCORED_METRICS = """
SELECT point, list(DISTINCT metric) FROM pins JOIN score_rows USING (cell) WHERE run = ? GROUP BY point
"""


def read_scorecards(connection: Connection, run: RunRecord) -> dict[int, Scorecard]:
    if run.scorecards:
        return {pin.point: run.scorecards[pin.scorecard] for pin in run.cells}
    _, rows = query(connection, _SCORED_METRICS, [run.run])
    scored = dict(rows)
    return {pin.point: _legacy_scorecard(scored.get(pin.point, ())) for pin in run.cells}


def ranks_documents(run: RunRecord, pin: PinnedCell) -> bool:
    if run.scorecards:
        return run.scorecards[pin.scorecard].ranks_documents
    return pin.choices["task"] not in ("calls", "scenario")


def _legacy_scorecard(scored: Collection[str]) -> Scorecard:
    """Infers a scorecard from the scored metrics, for runs of release 7e208f8, which store none.

    That release's artifacts contain the verdicts that these rules give, so the rules must not change,
    even when a task's defaults do.
    """
    is_conversation = "success" in scored or "first_request_tokens" in scored
    if "success" in scored:
        gates = ["success", "attribution", "recall", "tool_accuracy"]
        columns = ["success", "coverage", "attribution", "evidence"]
    elif "recall" in scored:
        gates = ["recall"]
        columns = ["recall", "precision"]
    elif "survival" in scored and "evidence" not in scored:
        gates = columns = ["revoked", "answer_accuracy", "survival"]
    else:
        gates = [EVIDENCE_OR_RECALL, "stale", "revoked", "answer_accuracy", "survival"]
        columns = ["acc_at_1", "recall_at_10", "evidence", "revoked", "answer_accuracy", "survival"]
    return Scorecard(
        cost="est_tokens" if is_conversation else "context_tokens",
        gates=gates,
        columns=columns if scored else [],
        tables=get_args(BuiltInTable),
    )

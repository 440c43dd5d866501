"""Verifies an artifact: checks its hash, then recomputes everything that is derived from its rows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.analysis.artifacts.artifact import CONCLUSIONS, connect_artifact, read_artifact
from runner.analysis.artifacts.wording import has_other_figures, split_sentences
from runner.analysis.scorecards import ranks_documents
from runner.evaluation.scoring.ranking import ranking_scores
from runner.evaluation.scoring.sets import set_scores
from runner.io.duck import Connection, records
from runner.models.metering.ledger import LEDGER_SCORES, ledger_scores
from runner.store.manifest import Manifest
from runner.store.rows import stored_qrels
from runner.store.run_record import RunRecord
from runner.store.sealed import Damaged
from runner.store.verify import manifest_problems

# Columns that have a value for every run, but that older artifacts do not store.
_NEWER_COLUMNS = ("unit", "caveats", "compress")
_UNBALANCED_TRAJECTORIES = """
SELECT trajectory FROM trajectories
LEFT JOIN (SELECT cell, trajectory, sum(usd) AS usd, sum(prompt_tokens) AS tokens FROM spend GROUP BY ALL)
USING (cell, trajectory)
WHERE abs(coalesce(cost_usd, 0) - coalesce(usd, 0)) > 1e-6
    OR input_tokens + cache_read_tokens + cache_write_tokens <> coalesce(tokens, 0)
"""


def open_verified(path: Path) -> Connection:
    """Opens the views over an artifact, or raises Damaged with a line for each problem."""
    return _verified_connection(read_artifact(path), path)


def verify_artifact(path: Path) -> list[str]:
    """Raises Damaged like `open_verified`. Returns a note for each verdict that is now worded differently."""
    artifact = read_artifact(path)
    with _verified_connection(artifact, path) as connection:
        verdicts = records(connection, "FROM verdicts")
    return [
        f"the stored reason for {row['name']!r} is in other words, which are not checked;"
        f" the rows say: {row['reason']}"
        for stored, row in zip(artifact.get("verdicts", []), verdicts, strict=True)
        if not set(split_sentences(stored)[1]) <= set(split_sentences(row)[1])
    ]


def _verified_connection(artifact: Mapping[str, Any], path: Path) -> Connection:
    connection = connect_artifact(artifact, path)
    try:
        problems = [*_row_problems(artifact), *_conclusion_problems(artifact, connection)]
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        problems = [f"its contents do not fit the format ({error!r})"]
    if problems:
        raise Damaged("\n".join(f"{path}: {problem}" for problem in problems))
    return connection


def _row_problems(artifact: Mapping[str, Any]) -> Iterator[str]:
    run = RunRecord.model_validate(artifact["run"])
    ranking_cells = {pin.cell for pin in run.cells if ranks_documents(run, pin)}
    for name, cell in artifact["cells"].items():
        for problem in manifest_problems(
            Manifest.model_validate(cell["manifest"]), cell["items"], cell.get("audit", {})
        ):
            yield f"cell {name}: {problem}"
        for item in cell["items"]:
            if not _scores_match_hits(item, name in ranking_cells):
                yield f"cell {name}: the scores of item {item['item']!r} do not follow from its hits and gold"
                break
        ledger = defaultdict(list)
        for row in cell.get("requests", ()):
            ledger[row.get("item")].append(row)
        for item in cell["items"]:
            stored = {metric: item["scores"].get(metric) for metric in LEDGER_SCORES}
            if not _approx_equal(stored, ledger_scores(ledger[item["item"]])):
                yield f"cell {name}: the tokens of item {item['item']!r} do not follow from its requests"
                break


def _scores_match_hits(item: Mapping[str, Any], is_ranking_task: bool) -> bool:
    qrels = stored_qrels(item)
    ranked = list(dict.fromkeys(hit["document"] for hit in item["hits"]))
    # A history policy's hits are in conversation order, which is not a ranking.
    is_ranking = item["status"] != "unsupported" and "history.events" not in item["scores"]
    expected = {}
    if is_ranking and (is_ranking_task or "mrr" in item["scores"]):
        expected = ranking_scores(ranked, qrels)
    if item.get("found_symbols") is not None:
        expected = set_scores(item["found_symbols"], item["gold_symbols"])
    return (
        ranked == item["ranked"]
        and set(item["gold"]) == set(qrels)
        and _approx_equal(expected, {name: item["scores"].get(name) for name in expected})
    )


def _conclusion_problems(artifact: Mapping[str, Any], connection: Connection) -> Iterator[str]:
    for row in records(connection, _UNBALANCED_TRAJECTORIES):
        yield f"the spend of trajectory {row['trajectory']!r} does not add up to its bill"
    for view in CONCLUSIONS:
        stored_rows = artifact.get(view, [])
        recomputed_rows = records(connection, f"FROM {view}")
        if len(stored_rows) != len(recomputed_rows):
            yield f"{view} has {len(stored_rows)} rows, but recomputing it gives {len(recomputed_rows)}"
        for stored, recomputed in zip(stored_rows, recomputed_rows, strict=False):
            if mismatched := _changed_columns(stored, recomputed):
                columns = ", ".join(mismatched)
                yield f"{view} of {recomputed['name']!r}: recomputing from the items changes its {columns}"


def _changed_columns(stored_row: Mapping[str, Any], recomputed_row: Mapping[str, Any]) -> list[str]:
    stored, stored_sentences = split_sentences(stored_row)
    recomputed, sentences = split_sentences(recomputed_row)
    changed = [
        name
        for name in stored | recomputed
        if (name in stored or name not in _NEWER_COLUMNS)
        and not _approx_equal(stored.get(name), recomputed.get(name))
    ]
    if any(map(has_other_figures, stored_sentences, sentences)):
        changed.append("reason's figures")
    return changed


def _approx_equal(stored: Any, recomputed: Any) -> bool:
    """Compares nested values, allowing for floating-point sums that were added in a different order."""
    if isinstance(stored, dict) and isinstance(recomputed, dict):
        return all(_approx_equal(stored.get(name), recomputed.get(name)) for name in stored | recomputed)
    if isinstance(stored, list) and isinstance(recomputed, list):
        return len(stored) == len(recomputed) and all(map(_approx_equal, stored, recomputed))
    if isinstance(stored, int | float) and isinstance(recomputed, int | float):
        return math.isclose(stored, recomputed, rel_tol=1e-9, abs_tol=1e-9)
    return bool(stored == recomputed)

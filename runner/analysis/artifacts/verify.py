"""Checks an artifact: its hash, then everything that follows from its rows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.analysis.artifacts.artifact import CONCLUSIONS, connect_artifact, read_artifact
from runner.analysis.scorecards import ranks_documents
from runner.evaluation.scoring.ranking import ranking_scores
from runner.evaluation.scoring.sets import set_scores
from runner.io.duck import Connection, records
from runner.models.metering.ledger import LEDGER_SCORES, ledger_scores
from runner.store.manifest import Manifest
from runner.store.rows import stored_qrels
from runner.store.run_record import RunRecord
from runner.store.sealed import Damaged
from runner.store.verify import fingerprint_problems


def open_verified(path: Path) -> Connection:
    """The views over an artifact. Otherwise `Damaged` has a line for each problem."""
    artifact = read_artifact(path)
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
    rankings = {pin.cell for pin in run.cells if ranks_documents(run, pin)}
    for name, cell in artifact["cells"].items():
        for problem in fingerprint_problems(Manifest.model_validate(cell["manifest"]), cell["items"]):
            yield f"cell {name}: {problem}"
        if wrong := next(
            (item for item in cell["items"] if not _scores_follow(item, name in rankings)), None
        ):
            yield f"cell {name}: the scores of item {wrong['item']!r} do not follow from its hits and gold"
        ledger = defaultdict(list)
        for row in cell.get("requests", ()):
            ledger[row.get("item")].append(row)
        for item in cell["items"]:
            stated = {metric: item["scores"].get(metric) for metric in LEDGER_SCORES}
            if not _agrees(stated, ledger_scores(ledger[item["item"]])):
                yield f"cell {name}: the tokens of item {item['item']!r} do not follow from its requests"
                break


def _scores_follow(item: Mapping[str, Any], ranks: bool) -> bool:
    qrels = stored_qrels(item)
    ranked = list(dict.fromkeys(hit["document"] for hit in item["hits"]))
    # A history's hits are in the order of the conversation, which is no ranking.
    is_ranking = item["status"] != "unsupported" and "history.events" not in item["scores"]
    expected = ranking_scores(ranked, qrels) if is_ranking and (ranks or "mrr" in item["scores"]) else {}
    if item.get("found_symbols") is not None:
        expected = set_scores(item["found_symbols"], item["gold_symbols"])
    return (
        ranked == item["ranked"]
        and set(item["gold"]) == set(qrels)
        and _agrees(expected, {name: item["scores"].get(name) for name in expected})
    )


def _conclusion_problems(artifact: Mapping[str, Any], connection: Connection) -> Iterator[str]:
    for view in CONCLUSIONS:
        stated, recomputed = artifact.get(view, []), records(connection, f"FROM {view}")
        if len(stated) != len(recomputed):
            yield f"{view} has {len(stated)} rows, and the items give {len(recomputed)}"
        for claim, row in zip(stated, recomputed, strict=False):
            if wrong := [name for name in claim | row if not _agrees(claim.get(name), row.get(name))]:
                yield f"{view} of {row['name']!r}: the items do not give its {', '.join(wrong)}"


def _agrees(stated: Any, found: Any) -> bool:
    """Sums of floats differ in their last bits with the order of adding."""
    if isinstance(stated, dict) and isinstance(found, dict):
        return all(_agrees(stated.get(name), found.get(name)) for name in stated | found)
    if isinstance(stated, list) and isinstance(found, list):
        return len(stated) == len(found) and all(map(_agrees, stated, found))
    if isinstance(stated, int | float) and isinstance(found, int | float):
        return math.isclose(stated, found, rel_tol=1e-9, abs_tol=1e-9)
    return bool(stated == found)

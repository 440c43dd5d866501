"""Writes and reads artifacts. An artifact is one run in a JSON file, with enough to recompute its results."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from runner.analysis.database import ALL_TABLES, ROW_TABLES, create_views
from runner.analysis.pricing import RATES_QUERY
from runner.errors import InputError, one_line
from runner.io.digests import value_digest
from runner.io.duck import Connection, load_table, open_duckdb, parquet_records, records
from runner.io.masking import without_folders
from runner.io.text import decode
from runner.store.audit_rows import PRIVATE_COLUMNS, read_audit_rows
from runner.store.manifest import Manifest
from runner.store.rows import read_rows, result_digest, row_digest
from runner.store.run_record import RunRecord
from runner.store.runs import open_pinned, read_run
from runner.store.sealed import Damaged, seal, unseal

KIND = "ctxbench artifact"
# The views that an artifact stores, and that `verify` recomputes.
CONCLUSIONS = ("summary", "verdicts", "bill")
MAX_BYTES = 2 << 30
_GZIP_MAGIC = b"\x1f\x8b"

# Fields with free text from an arm or a library, which may contain local paths.
_MESSAGE_FIELDS = ("reason", "first_problem", "error", "notes")


def build_artifact(
    run_id: str, outputs: Path, with_queries: bool = True, with_paths: bool = False
) -> dict[str, Any]:
    run = read_run(run_id, outputs)
    cells = {}
    for pin in run.cells:
        stored = open_pinned(pin, outputs)
        rows = read_rows(stored.folder) if "items.parquet" in stored.manifest.files else []
        cells[stored.id] = {
            "manifest": _publishable(stored.manifest.to_json()),
            "items": list(map(_publishable, rows)),
        }
        if "requests.parquet" in stored.manifest.files:
            ledger = parquet_records(stored.folder / "requests.parquet", "* EXCLUDE (cell)")
            cells[stored.id]["requests"] = [_without_nulls(row) for row in ledger]
        if audit := read_audit_rows(stored.folder, stored.manifest.files):
            cells[stored.id]["audit"] = _publishable_audit(audit, with_paths)
    # These two kinds of run have no queries.
    if not with_queries and not (run.is_audit or run.is_compare):
        cells = {name: without_queries(cell) for name, cell in cells.items()}
    content: dict[str, Any] = {"run": _publishable(run.to_json()), "cells": cells}
    with connect_artifact(content) as connection:
        conclusions = {view: records(connection, f"FROM {view}") for view in CONCLUSIONS}
        content["rates"] = records(connection, RATES_QUERY)
    exported = datetime.now(UTC).isoformat(timespec="seconds")
    return seal({"kind": KIND, "exported": exported, **conclusions, **content})


def _publishable_audit(tables: Mapping[str, list[dict[str, Any]]], with_paths: bool) -> dict[str, Any]:
    """Without paths, the projects are numbered, so that their totals can still be told apart."""
    if not with_paths:
        projects = dict.fromkeys(row["project"] for row in tables["trajectories"] if row["project"])
        numbered = {project: f"project {number}" for number, project in enumerate(projects, 1)}
        hidden = dict.fromkeys(PRIVATE_COLUMNS)
        tables = {
            table: [row | hidden | {"project": numbered.get(row.get("project"))} for row in rows]
            for table, rows in tables.items()
        }
    return {table: list(map(_without_nulls, rows)) for table, rows in tables.items()}


def _without_nulls(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if value is not None}


def without_queries(cell: Mapping[str, Any]) -> dict[str, Any]:
    """Removes the text of queries and memories.

    `result_digest` is kept, so that a rerun can be compared with it. The changed rows get `withheld_digest`.
    """
    items = []
    for item in cell["items"]:
        redacted = item | {"query": f"(withheld {value_digest(item['query'])[:12]})"}
        if item.get("memories"):
            redacted["memories"] = [memory | {"text": ""} for memory in item["memories"]]
        items.append(redacted)
    digest = result_digest(row_digest(item, item["scores"]) for item in items) if items else None
    return {**cell, "manifest": cell["manifest"] | {"withheld_digest": digest}, "items": items}


def _publishable(record: Mapping[str, Any]) -> dict[str, Any]:
    """Masks the local paths in a record's messages."""
    cleaned = {}
    for name, value in record.items():
        # The record's own hash would no longer match. The artifact's hash covers the record instead.
        if name in ("sha256", "format"):
            continue
        cleaned[name] = _mask_paths(value) if name in _MESSAGE_FIELDS else value
    return cleaned


def _mask_paths(value: Any) -> Any:
    if isinstance(value, list):
        return [_mask_paths(entry) for entry in value]
    return without_folders(value) if value else value


def encode_artifact(artifact: Mapping[str, Any], compressed: bool) -> bytes:
    data = "".join([*_json_chunks(artifact, 0), "\n"]).encode()
    return gzip.compress(data, mtime=0) if compressed else data


def _json_chunks(value: Any, depth: int) -> Iterator[str]:
    """Encodes JSON with each row on one line, which is compact and still readable in a diff."""
    outer_indent = "\n" + " " * depth
    indent = outer_indent + " "
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = ",".join(indent + json.dumps(row, separators=(",", ":")) for row in value)
        yield f"[{rows}{outer_indent}]"
    elif isinstance(value, dict) and value:
        for position, (name, entry) in enumerate(value.items()):
            prefix = "{" if position == 0 else ","
            yield f"{prefix}{indent}{json.dumps(name)}: "
            yield from _json_chunks(entry, depth + 1)
        yield outer_indent + "}"
    else:
        yield json.dumps(value)


def read_artifact(path: Path) -> dict[str, Any]:
    """Reads an artifact, and raises Damaged if it does not match its content hash."""
    data = path.read_bytes()
    if data.startswith(_GZIP_MAGIC):
        try:
            with gzip.open(path) as file:
                data = file.read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise Damaged(
                f"{path}: the gzip data is truncated or corrupt; copy or export the file again"
            ) from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES >> 30} GB, the limit for an artifact")
    artifact = unseal(decode(data) or "", path)
    if artifact.get("kind") != KIND:
        raise InputError(f"{path} is not an artifact; make one with: ctxbench export --out FILE")
    return artifact


def connect_artifact(artifact: Mapping[str, Any], name: object = "the artifact") -> Connection:
    """Opens the usual views over the artifact's rows. An artifact does not contain the delivered text."""
    connection = open_duckdb()
    try:
        rows = _rows_by_table(artifact["cells"])
        for table, sql_name in ROW_TABLES.items():
            load_table(connection, sql_name, ALL_TABLES[table], rows.get(table, ()))
        manifests = {
            cell_id: Manifest.model_validate(cell["manifest"]) for cell_id, cell in artifact["cells"].items()
        }
        run = RunRecord.model_validate(artifact["run"])
        create_views(connection, [run], manifests, rates=artifact.get("rates"))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, duckdb.Error) as error:
        raise Damaged(f"{name}: its contents do not fit the format ({one_line(repr(error))})") from error
    return connection


def _rows_by_table(cells: Mapping[str, Any]) -> dict[str, Iterable[Mapping[str, Any]]]:
    items = []
    requests = []
    audit: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for cell_id, cell in cells.items():
        items += [{**item, "cell": cell_id} for item in cell["items"]]
        requests += [{**row, "cell": cell_id} for row in cell.get("requests", ())]
        for table, rows in cell.get("audit", {}).items():
            audit[table] += [{**row, "cell": cell_id} for row in rows]
    return {**audit, "items": items, "scores": _score_rows(items), "requests": requests}


def _score_rows(items: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for item in items:
        for metric, value in item["scores"].items():
            yield {**item, "metric": metric, "value": value}

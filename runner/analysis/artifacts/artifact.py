"""An artifact: one run in one JSON file, with all that is needed to recompute its conclusions."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from runner.analysis.database import ROW_TABLES, create_views
from runner.analysis.money import RATES
from runner.errors import InputError, one_line
from runner.io.digests import value_digest
from runner.io.duck import Connection, load_table, open_duckdb, parquet_records, records
from runner.io.masking import without_folders
from runner.io.text import decode
from runner.store.manifest import Manifest
from runner.store.rows import TABLES, read_rows, result_digest, row_digest
from runner.store.run_record import RunRecord
from runner.store.runs import open_pinned, read_run
from runner.store.sealed import Damaged, seal, unseal

KIND = "ctxbench artifact"
# The views that an artifact states, and that `verify` works out again.
CONCLUSIONS = ("summary", "verdicts", "bill")
MAX_BYTES = 2 << 30

# Fields that hold an arm's or a library's own words.
_MESSAGES = ("reason", "first_problem", "error", "notes")


def build_artifact(run_id: str, outputs: Path, with_queries: bool = True) -> dict[str, Any]:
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
            cells[stored.id]["requests"] = [{n: v for n, v in row.items() if v is not None} for row in ledger]
    cells = cells if with_queries else {name: without_queries(cell) for name, cell in cells.items()}
    content: dict[str, Any] = {"run": _publishable(run.to_json()), "cells": cells}
    with connect_artifact(content) as connection:
        conclusions = {view: records(connection, f"FROM {view}") for view in CONCLUSIONS}
        content["rates"] = records(connection, RATES)
    exported = datetime.now(UTC).isoformat(timespec="seconds")
    return seal({"kind": KIND, "exported": exported, **conclusions, **content})


def without_queries(cell: Mapping[str, Any]) -> dict[str, Any]:
    """`result_digest` stays, to compare with a rerun's. The changed rows get a digest of their own."""
    items = [
        item
        | {"query": f"(withheld {value_digest(item['query'])[:12]})"}
        | ({"memories": [m | {"text": ""} for m in item["memories"]]} if item.get("memories") else {})
        for item in cell["items"]
    ]
    digest = result_digest(row_digest(item, item["scores"]) for item in items) if items else None
    return {**cell, "manifest": cell["manifest"] | {"withheld_digest": digest}, "items": items}


def _publishable(record: Mapping[str, Any]) -> dict[str, Any]:
    def cleaned(value: Any) -> Any:
        return [*map(cleaned, value)] if isinstance(value, list) else value and without_folders(value)

    # The record's own hash would no longer hold; the artifact's covers it.
    return {
        k: cleaned(v) if k in _MESSAGES else v for k, v in record.items() if k not in ("sha256", "format")
    }


def encode_artifact(artifact: Mapping[str, Any], compressed: bool) -> bytes:
    data = "".join([*_lines(artifact, 0), "\n"]).encode()
    return gzip.compress(data, mtime=0) if compressed else data


def _lines(value: Any, depth: int) -> Iterator[str]:
    """JSON with one row to a line: small, and still readable in a diff."""
    indent = "\n" + " " * (depth + 1)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield (
            "["
            + ",".join(indent + json.dumps(row, separators=(",", ":")) for row in value)
            + indent[:-1]
            + "]"
        )
    elif isinstance(value, dict) and value:
        for number, (name, entry) in enumerate(value.items()):
            yield f"{',' if number else '{'}{indent}{json.dumps(name)}: "
            yield from _lines(entry, depth + 1)
        yield indent[:-1] + "}"
    else:
        yield json.dumps(value)


def read_artifact(path: Path) -> dict[str, Any]:
    """The artifact, if it matches its content hash."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as file:
                data = file.read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise Damaged(f"{path}: not a whole gzip file") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES >> 30} GB")
    artifact = unseal(decode(data) or "", path)
    if artifact.get("kind") != KIND:
        raise InputError(f"{path} is not an artifact; make one with: python -m runner export --out FILE")
    return artifact


def connect_artifact(artifact: Mapping[str, Any], name: object = "the artifact") -> Connection:
    """The usual views, worked out from the artifact's rows. It holds no delivered text."""
    connection = open_duckdb()
    try:
        items = [
            {**item, "cell": cell} for cell, found in artifact["cells"].items() for item in found["items"]
        ]
        scores = (
            {**i, "metric": metric, "value": value} for i in items for metric, value in i["scores"].items()
        )
        requests = [
            {**row, "cell": cell}
            for cell, found in artifact["cells"].items()
            for row in found.get("requests", ())
        ]
        held: dict[str, Any] = {"items": items, "scores": scores, "requests": requests}
        for table, name in ROW_TABLES.items():
            load_table(connection, name, TABLES[table], held.get(table, ()))
        manifests = {
            cell: Manifest.model_validate(found["manifest"]) for cell, found in artifact["cells"].items()
        }
        create_views(
            connection, [RunRecord.model_validate(artifact["run"])], manifests, rates=artifact.get("rates")
        )
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, duckdb.Error) as error:
        raise Damaged(f"{name}: its contents do not fit the format ({one_line(repr(error))})") from error
    return connection

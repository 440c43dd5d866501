"""The columns of `cells`: a run's name for a cell, beside what its manifest says."""

from collections.abc import Mapping
from typing import Any

from runner.aliases import current_name
from runner.launcher.options import GROUPS
from runner.targets import ORACLE

COLUMNS = {
    **dict.fromkeys(("run", "cell", "label", "name", "arm_label", "setting", *GROUPS), "VARCHAR"),
    **dict.fromkeys(("point", "trial", "k", "budget", "seed"), "BIGINT"),
    "status": "VARCHAR",
    "reason": "VARCHAR",
    "reused": "BOOLEAN",
    "tokenizer_digest": "VARCHAR",
    "items": "BIGINT",
    "outcomes": "MAP(VARCHAR, BIGINT)",
    "first_problem": "VARCHAR",
    "notes": "VARCHAR[]",
    **dict.fromkeys(("key", "result_digest", "corpus_digest", "items_digest", "gold_method"), "VARCHAR"),
    **dict.fromkeys(("corpus_documents", "corpus_bytes", "corpus_lines"), "BIGINT"),
    "languages": "MAP(VARCHAR, BIGINT)",
    "skipped": "MAP(VARCHAR, BIGINT)",
    **dict.fromkeys(("startup_ms", "index_ms", "load_ms", "cpu_ms", "wall_ms", "peak_memory_mb"), "DOUBLE"),
    "index_bytes": "BIGINT",
    "restarts": "BIGINT",
    "schema_tokens": "DOUBLE",
    "tokens_estimated": "BOOLEAN",
    "contended": "BOOLEAN",
    "created": "VARCHAR",
    **dict.fromkeys(("config", "machine", "versions"), "JSON"),
    "overrides": "MAP(VARCHAR, VARCHAR)",
    "position": "BIGINT",
    "snapshots": "BIGINT",
    **dict.fromkeys(("instruction_tokens", "opening_tokens", "fixed_tokens"), "DOUBLE"),
    **dict.fromkeys(("files_written", "disk_bytes", "own_nodes"), "BIGINT"),
    "footprint": "VARCHAR[]",
    **dict.fromkeys(("tool_version", "pinned", "install", "licence", "deviation", "engine"), "VARCHAR"),
    **dict.fromkeys(("provider", "model_name"), "VARCHAR"),
    "simulated": "BOOLEAN",
    "is_oracle": "BOOLEAN",
}
_FIXED = ("schema_tokens", "instruction_tokens", "opening_tokens")


def pin_row(run: str, position: int, pin: Mapping[str, Any], manifest: Mapping[str, Any]) -> dict[str, Any]:
    """For a damaged cell, `manifest` holds only a status and a reason."""
    row = {**manifest, **manifest.get("costs", {}), **pin, **pin["choices"], "run": run, "position": position}
    if tool := manifest.get("tool"):
        row |= {**tool, "tool_version": tool["version"]}
    if "opening_tokens" in row:
        row["fixed_tokens"] = sum(row[name] for name in _FIXED)
    if "fingerprint" in manifest:
        config, corpus = manifest["fingerprint"]["config"], manifest["corpus"]
        row |= {name: config[name] for name in ("k", "budget", "seed")}
        row |= {f"corpus_{name}": corpus[name] for name in ("digest", "documents", "bytes", "lines")}
        row |= {
            "items_digest": manifest["fingerprint"]["items"],
            "tokenizer_digest": manifest["fingerprint"]["tokenizer"],
            "versions": {"python": manifest["fingerprint"]["python"], **manifest["fingerprint"]["libraries"]},
            "languages": corpus["languages"],
            "skipped": corpus["skipped"],
            "peak_memory_mb": row["peak_memory_bytes"] / 1e6 if "peak_memory_bytes" in row else None,
            "restarts": row.get("restarts", 0),
            "snapshots": row.get("snapshots", 1),
            # A retriever that runs in-process puts no schema in the prompt.
            "schema_tokens": row.get("schema_tokens", 0),
            "config": config,
            "is_oracle": current_name(config["retriever"]["_target_"]) == ORACLE,
        }
    return {name: row.get(name) for name in COLUMNS}

"""The ledger: one row for each request to a model. `est_*` is our count, and `billed_*` the provider's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from runner.contract import Usage

Row = dict[str, Any]

PURPOSES = ("main", "extract", "embed")
# The parts of a prompt. Every arm is counted by all of them.
PROMPT = ("system", "schemas", "instructions", "user", "history", "context", "tool_calls", "tool_results")
BILLED = tuple(field.name for field in fields(Usage))
# A provider charges nothing for these, so their lack of usage leaves a total whole.
REFUSED = ("overflow", "refused")
# Counted, and never sent.
REPLAYED = "replayed"
# Ends the label of a turn whose first request belongs to an earlier item.
CONTINUED = " (continued)"
LEDGER_SCORES = ("requests", "first_request_tokens", "est_tokens", "billed_tokens")

COLUMNS = {
    # NULL for a request that an index made.
    "item": "VARCHAR",
    "step": "INTEGER",
    "turn": "VARCHAR",
    "purpose": "VARCHAR",
    "status": "VARCHAR",
    "messages": "INTEGER",
    **{f"est_{part}": "BIGINT" for part in (*PROMPT, "output")},
    **{f"billed_{kind}": "BIGINT" for kind in BILLED},
    **dict.fromkeys(("provider", "model_name", "served_model", "stop"), "VARCHAR"),
    "simulated": "BOOLEAN",
    **dict.fromkeys(("offered", "called"), "VARCHAR[]"),
    "retries": "INTEGER",
    # True where an earlier, interrupted attempt paid for it.
    "resumed": "BOOLEAN",
    "started": "VARCHAR",
    "latency_ms": "DOUBLE",
    **dict.fromkeys(("request_sha256", "reply_sha256"), "VARCHAR"),
    # Where a prefix cache is simulated: what it reads and writes of the prompt, and whose prices apply.
    **dict.fromkeys(("est_cache_read", "est_cache_write"), "BIGINT"),
    "priced_as": "VARCHAR",
    # The earlier turns that a history policy brought back.
    "recalled": "INTEGER[]",
}


def billed_columns(usage: Usage | None) -> Row:
    return {f"billed_{kind}": usage and asdict(usage)[kind] for kind in BILLED}


def billed_usage(row: Mapping[str, Any]) -> Usage | None:
    if row.get("billed_input") is None:
        return None
    return Usage(**{"output": None} | {k: n for k in BILLED if (n := row.get(f"billed_{k}")) is not None})  # type: ignore[arg-type]


def estimated_usage(row: Mapping[str, Any]) -> Usage | None:
    """As if nothing were cached."""
    counts = [row.get(f"est_{part}") for part in PROMPT]
    return None if None in counts else Usage(sum(filter(None, counts)), row.get("est_output"))


def cached_usage(row: Mapping[str, Any]) -> Usage | None:
    """As the simulated cache splits it."""
    usage, read, written = estimated_usage(row), row["est_cache_read"] or 0, row["est_cache_write"] or 0
    return usage and Usage(usage.input - read - written, usage.output, read, written)


def total_tokens(usage: Usage | None) -> int | None:
    return None if usage is None or usage.output is None else usage.prompt + usage.output


def _is_free(row: Mapping[str, Any]) -> bool:
    return row["status"] in (*REFUSED, REPLAYED) and not row["simulated"]


def last_turn_score(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    main = [row for row in rows if row["purpose"] == "main"]
    usage = next((estimated_usage(row) for row in main if row["turn"] == main[-1]["turn"]), None)
    return {"last_turn_tokens": usage.prompt} if usage else {}


def ledger_scores(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """What one item's requests come to. A total with a part missing is no total."""
    if not rows:
        return {}
    firsts = {row["turn"]: row for row in reversed(rows) if row["purpose"] == "main"}
    firsts = {turn: row for turn, row in firsts.items() if not str(turn).endswith(CONTINUED)}
    parts: dict[str, list[int | None]] = {
        "requests": [len(rows)],
        "first_request_tokens": [
            usage.prompt if (usage := estimated_usage(row)) else None for row in firsts.values()
        ],
        "est_tokens": [total_tokens(estimated_usage(row)) for row in rows],
        "billed_tokens": [0 if _is_free(row) else total_tokens(billed_usage(row)) for row in rows],
    }
    return {name: sum(filter(None, found)) for name, found in parts.items() if found and None not in found}

"""The ledger: one row for each request to a model. `est_*` is our count, and `billed_*` the provider's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from runner.contract import Usage

Row = dict[str, Any]

PURPOSES = ("main", "extract", "embed")
# The components of a prompt. Every arm is charged for all of them.
PROMPT_COMPONENTS = (
    "system",
    "schemas",
    "instructions",
    "user",
    "history",
    "context",
    "tool_calls",
    "tool_results",
)
BILLED = tuple(field.name for field in fields(Usage))
# Providers do not bill requests with these statuses, so a total is complete without their usage.
REFUSED = ("overflow", "refused")
# The status of a request that the provider failed after it had begun to answer, so that it may be billed.
FAILED = "failed"
# The status of a request that is counted but never sent.
REPLAYED = "replayed"
# Appended to the label of a turn whose first request belongs to an earlier item.
CONTINUED = " (continued)"
LEDGER_SCORES = ("requests", "first_request_tokens", "est_tokens", "billed_tokens")

COLUMNS = {
    # NULL for a request made while indexing.
    "item": "VARCHAR",
    "step": "INTEGER",
    "turn": "VARCHAR",
    "purpose": "VARCHAR",
    "status": "VARCHAR",
    "messages": "INTEGER",
    **{f"est_{part}": "BIGINT" for part in (*PROMPT_COMPONENTS, "output")},
    **{f"billed_{kind}": "BIGINT" for kind in BILLED},
    **dict.fromkeys(("provider", "model_name", "served_model", "stop"), "VARCHAR"),
    "simulated": "BOOLEAN",
    **dict.fromkeys(("offered", "called"), "VARCHAR[]"),
    "retries": "INTEGER",
    # True if an earlier, interrupted attempt paid for it.
    "resumed": "BOOLEAN",
    "started": "VARCHAR",
    "latency_ms": "DOUBLE",
    **dict.fromkeys(("request_sha256", "reply_sha256"), "VARCHAR"),
    # With a simulated prefix cache: the prompt tokens read and written, and the model whose prices apply.
    **dict.fromkeys(("est_cache_read", "est_cache_write"), "BIGINT"),
    "priced_as": "VARCHAR",
    # The earlier turns that a history policy brought back.
    "recalled": "INTEGER[]",
    # The part of `est_cache_write` that is kept for an hour, and a tier with prices of its own.
    "est_cache_write_1h": "BIGINT",
    "tier": "VARCHAR",
    # For a replayed request: its prompt tokens and dollars in the log. If the log states the dollars, also
    # the prices that they imply, in the order of `Rate`'s fields.
    "logged_prompt": "BIGINT",
    "logged_usd": "DOUBLE",
    "logged_rates": "DOUBLE[]",
}


def billed_columns(usage: Usage | None) -> Row:
    counts = asdict(usage) if usage else {}
    return {f"billed_{kind}": counts.get(kind) for kind in BILLED}


def billed_usage(row: Mapping[str, Any]) -> Usage | None:
    if row.get("billed_input") is None:
        return None
    counts: dict[str, Any] = {"output": None}
    for kind in BILLED:
        count = row.get(f"billed_{kind}")
        if count is not None:
            counts[kind] = count
    return Usage(**counts)


def estimated_usage(row: Mapping[str, Any]) -> Usage | None:
    """Our own count of the request, as if nothing were cached."""
    counts = [row.get(f"est_{part}") for part in PROMPT_COMPONENTS]
    if None in counts:
        return None
    return Usage(sum(filter(None, counts)), row.get("est_output"))


def cached_usage(row: Mapping[str, Any]) -> Usage | None:
    """Our own count of the request, with the prompt split by the simulated prefix cache."""
    usage = estimated_usage(row)
    cache_read = row["est_cache_read"] or 0
    cache_write = row["est_cache_write"] or 0
    if usage is None:
        return None
    for_an_hour = row.get("est_cache_write_1h") or 0
    return Usage(usage.input - cache_read - cache_write, usage.output, cache_read, cache_write, for_an_hour)


def total_tokens(usage: Usage | None) -> int | None:
    if usage is None or usage.output is None:
        return None
    return usage.prompt + usage.output


def _is_free(row: Mapping[str, Any]) -> bool:
    return row["status"] in (*REFUSED, REPLAYED) and not row["simulated"]


def _estimated_prompt_tokens(row: Mapping[str, Any]) -> int | None:
    usage = estimated_usage(row)
    return usage.prompt if usage else None


def last_turn_score(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Scores the prompt size of the first request of the last turn."""
    main_rows = [row for row in rows if row["purpose"] == "main"]
    if not main_rows:
        return {}
    last_turn = main_rows[-1]["turn"]
    first_request = next(row for row in main_rows if row["turn"] == last_turn)
    tokens = _estimated_prompt_tokens(first_request)
    return {} if tokens is None else {"last_turn_tokens": tokens}


def ledger_scores(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Totals one item's requests. A total is omitted if any of its terms is unknown."""
    if not rows:
        return {}
    first_requests: dict[Any, Mapping[str, Any]] = {}
    for row in rows:
        if row["purpose"] == "main" and not str(row["turn"]).endswith(CONTINUED):
            first_requests.setdefault(row["turn"], row)
    terms_by_metric: dict[str, list[int | None]] = {
        "requests": [len(rows)],
        "first_request_tokens": [_estimated_prompt_tokens(row) for row in first_requests.values()],
        "est_tokens": [total_tokens(estimated_usage(row)) for row in rows],
        "billed_tokens": [0 if _is_free(row) else total_tokens(billed_usage(row)) for row in rows],
    }
    return {
        metric: sum(filter(None, terms))
        for metric, terms in terms_by_metric.items()
        if terms and None not in terms
    }

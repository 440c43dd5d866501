"""Providers' usage, each in its own spelling, as one `Usage`."""

from collections.abc import Mapping
from typing import Any

from runner.contract import Usage

# Beyond any real request, and within a BIGINT however many are added up.
_MOST_TOKENS = 1 << 40


def read_usage(usage: Any) -> Usage | None:
    """None where there is none. `ValueError` where it is there but cannot be true."""
    if not isinstance(usage, dict):
        return None
    if usage.get("prompt_tokens") is not None:
        return _chat(usage)
    if usage.get("input_tokens") is not None:
        is_inclusive = usage.keys() & {"input_tokens_details", "cached_input_tokens"}
        return _responses(usage) if is_inclusive else _anthropic(usage)
    if usage.get("input") is not None and "cacheRead" in usage:
        counts = (_count(usage, name) or 0 for name in ("cacheRead", "cacheWrite", "cacheWrite1h"))
        return Usage(_count(usage, "input") or 0, _count(usage, "output"), *counts)
    return None


def usage_or_none(usage: Any) -> Usage | None:
    """For a reply that has been paid for, and so must not be lost over its usage."""
    try:
        return read_usage(usage)
    except ValueError:
        return None


def _count(usage: Any, *trail: str) -> int | None:
    for name in trail:
        usage = usage.get(name) if isinstance(usage, dict) else None
    if usage is None:
        return None
    if type(usage) not in (int, float) or not 0 <= usage < _MOST_TOKENS or usage % 1:
        raise ValueError(f"{'.'.join(trail)} is no count of tokens: {usage!r:.40}")
    return int(usage)


def _inclusive(
    prompt: int | None, read: int | None, written: int | None, output: int | None, reasoning: int | None
) -> Usage:
    """OpenAI's and Codex's prompts include what was cached."""
    uncached = (prompt or 0) - (read or 0) - (written or 0)
    if uncached < 0:
        raise ValueError("more tokens are cached than the prompt has")
    return Usage(uncached, output, read or 0, written or 0, reasoning=reasoning)


def _chat(usage: Mapping[str, Any]) -> Usage:
    prompt, output = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    # An embedding has no count of output, and some servers leave reasoning out of theirs. The total tells.
    if (total := _count(usage, "total_tokens")) is not None and total >= (prompt or 0):
        output = max(output or 0, total - (prompt or 0))
    return _inclusive(
        prompt,
        _count(usage, "prompt_tokens_details", "cached_tokens") or _count(usage, "prompt_cache_hit_tokens"),
        _count(usage, "prompt_tokens_details", "cache_write_tokens"),
        output,
        _count(usage, "completion_tokens_details", "reasoning_tokens"),
    )


def _responses(usage: Mapping[str, Any]) -> Usage:
    reasoning = _count(usage, "output_tokens_details", "reasoning_tokens")
    return _inclusive(
        _count(usage, "input_tokens"),
        _count(usage, "input_tokens_details", "cached_tokens") or _count(usage, "cached_input_tokens"),
        _count(usage, "input_tokens_details", "cache_write_tokens")
        or _count(usage, "cache_write_input_tokens"),
        _count(usage, "output_tokens"),
        _count(usage, "reasoning_output_tokens") if reasoning is None else reasoning,
    )


def _anthropic(usage: Mapping[str, Any]) -> Usage:
    # A compaction is billed, but left out of the reply's own figures.
    steps = usage["iterations"] if isinstance(usage.get("iterations"), list) else []
    parts = [usage, *(step for step in steps if isinstance(step, dict) and step.get("type") == "compaction")]

    def total(*trail: str) -> int:
        return sum(_count(part, *trail) or 0 for part in parts)

    written = total("cache_creation_input_tokens")
    return Usage(
        total("input_tokens"),
        None if usage.get("output_tokens") is None else total("output_tokens"),
        total("cache_read_input_tokens"),
        written,
        min(written, total("cache_creation", "ephemeral_1h_input_tokens")),
        _count(usage, "output_tokens_details", "thinking_tokens"),
    )

"""Converts each provider's usage format to a `Usage`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.contract import Usage

# Larger than any real request, but small enough that sums fit in a BIGINT.
_MAX_TOKENS = 1 << 40
_MAX_DOLLARS = 1e9
_PRICED_TIERS = ("fast", "priority", "ultrafast", "flex", "batch")
TIER_FIELDS = ("speed", "service_tier")


def read_usage(usage: Any) -> Usage | None:
    """Returns None if there is no usage, and raises `ValueError` if its counts are invalid."""
    if not isinstance(usage, dict):
        return None
    if usage.get("prompt_tokens") is not None:
        return _read_chat_usage(usage)
    if usage.get("input_tokens") is not None:
        input_includes_cache = "input_tokens_details" in usage or "cached_input_tokens" in usage
        return _read_responses_usage(usage) if input_includes_cache else _read_anthropic_usage(usage)
    if usage.get("input") is not None and "cacheRead" in usage:
        return Usage(
            input=_count(usage, "input") or 0,
            output=_count(usage, "output"),
            cache_read=_count(usage, "cacheRead") or 0,
            cache_write=_count(usage, "cacheWrite") or 0,
            cache_write_1h=_count(usage, "cacheWrite1h") or 0,
        )
    return None


def usage_or_none(usage: Any) -> Usage | None:
    """Like `read_usage`, but ignores invalid counts, so that they cannot discard a paid reply."""
    try:
        return read_usage(usage)
    except ValueError:
        return None


def read_tier(*records: Any) -> str | None:
    """Returns the tier that a reply or its usage names, if that has prices of its own."""
    for record in records:
        if isinstance(record, dict):
            for key in TIER_FIELDS:
                if record.get(key) in _PRICED_TIERS:
                    return str(record[key])
    return None


def read_dollars(value: Any) -> float | None:
    """Returns a cost that a log states. Agents write 0 where they know no price, so that is None."""
    return float(value) if type(value) in (int, float) and 0 < value < _MAX_DOLLARS else None


def _count(usage: Any, *keys: str) -> int | None:
    """Returns the token count at a path of nested keys, or None if it is absent."""
    value = usage
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if value is None:
        return None
    if type(value) not in (int, float) or not 0 <= value < _MAX_TOKENS or value % 1:
        raise ValueError(f"{'.'.join(keys)} is not a valid token count: {value!r:.40}")
    return int(value)


def _split_prompt(
    prompt: int, cache_read: int | None, cache_write: int | None, output: int | None, reasoning: int | None
) -> Usage:
    """OpenAI and Codex include cached tokens in the prompt count, while `Usage.input` excludes them."""
    cache_read = cache_read or 0
    cache_write = cache_write or 0
    cached = cache_read + cache_write
    if cached > prompt:
        raise ValueError(f"the usage reports more cached tokens ({cached}) than prompt tokens ({prompt})")
    return Usage(prompt - cached, output, cache_read, cache_write, reasoning=reasoning)


def _read_chat_usage(usage: Mapping[str, Any]) -> Usage:
    prompt = _count(usage, "prompt_tokens") or 0
    output = _count(usage, "completion_tokens")
    total = _count(usage, "total_tokens")
    # Embeddings have no output count, and some servers leave reasoning out of it. The total covers both.
    if total is not None and total >= prompt:
        output = max(output or 0, total - prompt)
    cache_read = _count(usage, "prompt_tokens_details", "cached_tokens")
    if not cache_read:
        cache_read = _count(usage, "prompt_cache_hit_tokens")
    # Gateways such as LiteLLM put Anthropic's cache fields inside OpenAI's form.
    cache_read = cache_read or _count(usage, "cache_read_input_tokens") or 0
    cache_write = (
        _count(usage, "prompt_tokens_details", "cache_write_tokens")
        or _count(usage, "prompt_tokens_details", "cache_creation_tokens")
        or _count(usage, "cache_creation_input_tokens")
        or 0
    )
    if usage.get("cache_creation_input_tokens") and cache_read <= prompt < cache_read + cache_write:
        # Older versions of LiteLLM leave the written tokens out of the prompt count.
        prompt += cache_write
    reasoning = _count(usage, "completion_tokens_details", "reasoning_tokens")
    for_an_hour = _count(
        usage, "prompt_tokens_details", "cache_creation_token_details", "ephemeral_1h_input_tokens"
    ) or _count(usage, "cache_creation", "ephemeral_1h_input_tokens")
    split = _split_prompt(prompt, cache_read, cache_write, output, reasoning)
    return replace(split, cache_write_1h=min(cache_write, for_an_hour)) if for_an_hour else split


def _read_responses_usage(usage: Mapping[str, Any]) -> Usage:
    reasoning = _count(usage, "output_tokens_details", "reasoning_tokens")
    prompt = _count(usage, "input_tokens") or 0
    cache_read = _count(usage, "input_tokens_details", "cached_tokens")
    if not cache_read:
        cache_read = _count(usage, "cached_input_tokens")
    cache_write = _count(usage, "input_tokens_details", "cache_write_tokens")
    if not cache_write:
        cache_write = _count(usage, "cache_write_input_tokens")
    output = _count(usage, "output_tokens")
    if reasoning is None:
        reasoning = _count(usage, "reasoning_output_tokens")
    return _split_prompt(prompt, cache_read, cache_write, output, reasoning)


def _read_anthropic_usage(usage: Mapping[str, Any]) -> Usage:
    # Compaction is billed, but left out of the reply's top-level counts.
    iterations = usage["iterations"] if isinstance(usage.get("iterations"), list) else []
    compactions = [step for step in iterations if isinstance(step, dict) and step.get("type") == "compaction"]

    def total(*keys: str) -> int:
        return sum(_count(part, *keys) or 0 for part in (usage, *compactions))

    cache_write = total("cache_creation_input_tokens")
    return Usage(
        input=total("input_tokens"),
        output=None if usage.get("output_tokens") is None else total("output_tokens"),
        cache_read=total("cache_read_input_tokens"),
        cache_write=cache_write,
        cache_write_1h=min(cache_write, total("cache_creation", "ephemeral_1h_input_tokens")),
        reasoning=_count(usage, "output_tokens_details", "thinking_tokens"),
    )

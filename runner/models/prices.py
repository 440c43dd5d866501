"""Token prices, taken from the spec if it gives them, or else from the genai-prices table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from runner.contract import Usage

# Tried in order, since the table cannot infer the provider of some models, such as embedding models.
_PROVIDERS = (None, "openai")
# What gateways such as LiteLLM put before a model's name, where the table calls that provider otherwise.
_GATEWAY_PROVIDERS = {
    "bedrock": "aws",
    "bedrock_converse": "aws",
    "amazon-bedrock": "aws",
    "vertex_ai": "google",
    "vertex": "google",
    "gemini": "google",
    "azure_ai": "azure",
    "together_ai": "together",
    "fireworks_ai": "fireworks",
    "xai": "x-ai",
}
# Bedrock's names have the maker in them: us.anthropic.claude-sonnet-4-5-20250929-v1:0.
_BEDROCK_NAME = re.compile(r"arn:aws|([a-z-]+\.)?(amazon|anthropic|deepseek|meta|mistral|openai|qwen)\.")
_MAX_NAME_LENGTH = 300
# The ways in which the table selects each tier's prices.
_TIER_CONTEXTS = {
    "fast": {"speed": "fast", "service_tier": "fast"},
    "priority": {"service_tier": "priority"},
    "ultrafast": {"service_tier": "ultrafast"},
    "flex": {"service_tier": "flex"},
    "batch": {"processing": "batch"},
}


@dataclass(frozen=True)
class Rate:
    """US dollars per million tokens."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float | None

    @classmethod
    def from_prices(cls, prices: Mapping[str, Any]) -> "Rate":
        """Cached tokens that have no price of their own cost the same as ordinary input."""
        cache_write = prices.get("cache_write", prices["input"])
        return cls(
            input=prices["input"],
            cache_read=prices.get("cache_read", prices["input"]),
            cache_write=cache_write,
            cache_write_1h=prices.get("cache_write_1h", cache_write),
            output=prices.get("output"),
        )

    def cost(self, usage: Usage | None) -> float | None:
        """The cost in US dollars, or None if the usage is incomplete or its output has no price."""
        if usage is None or usage.output is None:
            return None
        if usage.output and self.output is None:
            return None
        return (
            usage.input * self.input
            + usage.cache_read * self.cache_read
            + (usage.cache_write - usage.cache_write_1h) * self.cache_write
            + usage.cache_write_1h * self.cache_write_1h
            + usage.output * (self.output or 0)
        ) / 1e6


# The ratios between token classes that most providers keep, for sharing out dollars of a model with no price.
TYPICAL_RATE = Rate(input=1, cache_read=0.1, cache_write=1.25, cache_write_1h=2, output=5)


def find_rate(
    names: Sequence[str | None],
    spec_prices: Mapping[str, Any],
    prompt_tokens: int = 0,
    when: str | None = None,
    tier: str | None = None,
) -> Rate | None:
    """Returns the rate of the first model name that has a price, for this prompt length, date and tier."""
    candidates = [name for name in names if name]
    for name in candidates:
        if name in spec_prices:
            return _with_cache_prices(spec_prices[name], _list_rate(candidates, prompt_tokens, when, tier))
    return _list_rate(candidates, prompt_tokens, when, tier)


def lacks_tier_price(
    names: Sequence[str | None], spec_prices: Mapping[str, Any], tier: str | None, when: str | None = None
) -> bool:
    """Whether the tier costs more than the standard one, by an amount that neither spec nor table gives."""
    candidates = [name for name in names if name]
    if tier not in ("fast", "priority", "ultrafast") or spec_prices.keys() & candidates:
        return False
    # Anthropic's priority tier is capacity that is paid for in advance, with no price for a request.
    if tier == "priority" and any("claude" in name for name in candidates):
        return False
    return _list_rate(candidates, 0, when, tier) == _list_rate(candidates, 0, when, None)


def _list_rate(names: Sequence[str], prompt_tokens: int, when: str | None, tier: str | None) -> Rate | None:
    for name in names:
        for longer_than, rate in _list_rates(name, _round_to_half_hour(when), tier):
            if prompt_tokens > longer_than:
                return rate
    return None


@lru_cache(1 << 16)
def _list_rates(name: str, when: datetime, tier: str | None) -> list[tuple[int, Rate]]:
    """Returns each rate with the prompt length above which it applies, the longest first."""
    list_prices = _look_up_list_prices(name, when, tier)
    prices = [getattr(list_prices, f"{field.name}_mtok", None) for field in fields(Rate)]
    starts = {-1, *(step.start for price in prices for step in getattr(price, "tiers", ()))}
    rates = [
        (start, _rate_from_list_prices(list_prices, start + 1)) for start in sorted(starts, reverse=True)
    ]
    return [(start, rate) for start, rate in rates if rate]


def _with_cache_prices(prices: Mapping[str, Any], listed: Rate | None) -> Rate:
    """A known model keeps its cache's discount and premium, unless the spec prices the cache itself."""
    if listed and listed.input and not {"cache_read", "cache_write"} & prices.keys():
        scale = prices["input"] / listed.input
        names = ("cache_read", "cache_write", "cache_write_1h")
        prices = {**{name: getattr(listed, name) * scale for name in names}, **prices}
    return Rate.from_prices(prices)


def _rate_from_list_prices(list_prices: Any, prompt_tokens: int) -> Rate | None:
    prices = {}
    for field in fields(Rate):
        price = getattr(list_prices, f"{field.name}_mtok", None)
        if price is not None:
            prices[field.name] = _tier_price(price, prompt_tokens)
    return Rate.from_prices(prices) if "input" in prices else None


def _tier_price(price: Any, prompt_tokens: int) -> float:
    """Once the prompt passes the start of a tier, every token of the request costs that tier's price."""
    reached = [tier.price for tier in getattr(price, "tiers", ()) if prompt_tokens > tier.start]
    return float(reached[-1] if reached else getattr(price, "base", price))


def _round_to_half_hour(when: str | None) -> datetime:
    """Rounds an ISO timestamp down, using the current time if it is missing or invalid."""
    try:
        moment = datetime.fromisoformat(when or "")
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        moment = datetime.now(UTC)
    # Some providers' prices change on the half hour.
    return moment.replace(minute=moment.minute // 30 * 30, second=1, microsecond=0)


def _look_up_list_prices(name: str, when: datetime, tier: str | None) -> Any:
    import genai_prices

    for provider, model in _spellings(name):
        try:
            return genai_prices.calc_price(
                genai_prices.Usage(),
                model,
                provider_id=provider,
                genai_request_timestamp=when,
                price_context=_TIER_CONTEXTS.get(tier or ""),
            ).model_price
        except LookupError:
            continue
    return None


def _spellings(name: str) -> Iterator[tuple[str | None, str]]:
    """Yields the providers and names to try: as it is written, and then without each gateway's prefix."""
    if _BEDROCK_NAME.match(name):
        yield "aws", name
    yield from ((provider, name) for provider in _PROVIDERS)
    prefix, _, rest = name.partition("/")
    if rest and len(name) < _MAX_NAME_LENGTH:
        # OpenRouter's own names all have the form maker/model.
        yield "openrouter", name
        yield _GATEWAY_PROVIDERS.get(prefix, prefix), rest
        yield from _spellings(rest)

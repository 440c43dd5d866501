"""What tokens cost: by a spec's own prices, or else by the table that genai-prices maintains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from runner.contract import Usage

# Asked in turn about a name that the table cannot place by itself, such as an embedding model's.
_PROVIDERS = (None, "openai", "openrouter")


@dataclass(frozen=True)
class Rate:
    """US dollars per million tokens."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float | None

    @classmethod
    def of(cls, prices: Mapping[str, Any]) -> "Rate":
        """Without a price of their own, cached tokens cost what other input does."""
        written = prices.get("cache_write", prices["input"])
        read = prices.get("cache_read", prices["input"])
        return cls(
            prices["input"], read, written, prices.get("cache_write_1h", written), prices.get("output")
        )

    def cost(self, usage: Usage | None) -> float | None:
        if usage is None or usage.output is None or (usage.output and self.output is None):
            return None
        return (
            usage.input * self.input
            + usage.cache_read * self.cache_read
            + (usage.cache_write - usage.cache_write_1h) * self.cache_write
            + usage.cache_write_1h * self.cache_write_1h
            + usage.output * (self.output or 0)
        ) / 1e6


def find_rate(
    names: Sequence[str | None], own: Mapping[str, Any], prompt: int = 0, when: str | None = None
) -> Rate | None:
    """For the first of the names that has a price, at this length of prompt and on this date."""
    given = list(filter(None, names))
    if name := next((name for name in given if name in own), None):
        return Rate.of(own[name])
    for name in given:
        if listed := _listed(name, _hour(when)):
            found = {kind: getattr(listed, f"{kind}_mtok", None) for kind in Rate.__dataclass_fields__}
            prices = {kind: _at(price, prompt) for kind, price in found.items() if price is not None}
            return Rate.of(prices) if "input" in prices else None
    return None


def _at(price: Any, prompt: int) -> float:
    """Past a tier's start, every token of the request pays its price."""
    passed = [tier.price for tier in getattr(price, "tiers", ()) if prompt > tier.start]
    return float(passed[-1] if passed else getattr(price, "base", price))


def _hour(when: str | None) -> datetime:
    try:
        moment = datetime.fromisoformat(when or "")
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        moment = datetime.now(UTC)
    # Some providers' prices change on the half hour.
    return moment.replace(minute=moment.minute // 30 * 30, second=1, microsecond=0)


@lru_cache(4096)
def _listed(name: str, when: datetime) -> Any:
    import genai_prices

    for provider in _PROVIDERS if "/" in name else _PROVIDERS[:-1]:
        try:
            usage = genai_prices.Usage()
            return genai_prices.calc_price(
                usage, name, provider_id=provider, genai_request_timestamp=when
            ).model_price
        except LookupError:
            continue
    return None

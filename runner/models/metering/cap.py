"""The spending cap of one command. A request is sent only if its worst-case cost fits under it."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.contract import Usage
from runner.errors import CellFailed
from runner.models.metering.ledger import total_tokens
from runner.models.prices import find_rate, lacks_tier_price
from runner.models.tiers import caches_for_an_hour, possible_tiers, served_tier

# A provider's tokenizer may count up to 50% more tokens than ours.
_TOKENIZER_MARGIN = 1.5
# Providers also add message framing and a prompt about tools.
_FRAMING_TOKENS = 600


class CapReached(CellFailed):
    """Stops the cell. The requests that it has already paid for stay in its journal."""


@dataclass(frozen=True)
class Charge:
    usd: float = 0.0
    tokens: int = 0


class Cap:
    def __init__(
        self, usd: float | None = None, tokens: int | None = None, prices: Mapping[str, Any] | None = None
    ) -> None:
        self.usd = usd
        self.tokens = tokens
        self.prices = prices or {}
        self.spent = Charge()
        # The worst-case charges of the requests in flight.
        self._reserved: list[Charge] = []
        self._is_reached = False
        # A model that was served at a tier with no known price, so that what has been spent is unknown.
        self._unpriced: str | None = None
        self._changed = threading.Condition()

    def cost(self, names: Sequence[str | None], usage: Usage | None, tier: str | None = None) -> float | None:
        if usage is None:
            return None
        rate = find_rate(names, self.prices, usage.prompt, tier=tier)
        return rate.cost(usage) if rate else None

    def reserve(
        self,
        model_name: str | None,
        prompt_tokens: int,
        max_output: int,
        request: Mapping[str, Any] | None = None,
    ) -> Charge:
        """Reserves a request's worst-case charge, waiting for requests in flight if it does not fit yet.

        `request` has the fields that are sent, of which some raise the price.
        """
        worst_case = self._worst_case(model_name, prompt_tokens, max_output, request or {})
        with self._changed:
            self._changed.wait_for(lambda: not self._reserved or self._fits(worst_case))
            if self._unpriced:
                raise _no_price(self._unpriced)
            if not self._fits(worst_case):
                self._is_reached = True
            if self._is_reached:
                raise CapReached(
                    f"stopped at the cap, with {self} spent, since the next request might exceed it;"
                    " run the same command to resume under a new cap"
                )
            self._reserved.append(worst_case)
        return worst_case

    def settle(
        self, reservation: Charge, names: Sequence[str | None], usage: Usage | None, tier: str | None = None
    ) -> None:
        """Replaces a reservation with the actual charge. Without usage, the whole reservation is charged."""
        usd = self.cost(names, usage, tier)
        if usd is None:
            usd = reservation.usd
        tokens = total_tokens(usage)
        if tokens is None:
            tokens = reservation.tokens
        with self._changed:
            self._reserved.remove(reservation)
            if self.usd is not None and lacks_tier_price(names, self.prices, tier):
                self._unpriced = _at_tier(next(filter(None, names), None), tier)
            self.spent = Charge(self.spent.usd + usd, self.spent.tokens + tokens)
            self._changed.notify_all()

    def _worst_case(
        self, model_name: str | None, prompt_tokens: int, max_output: int, request: Mapping[str, Any]
    ) -> Charge:
        max_prompt = math.ceil(prompt_tokens * _TOKENIZER_MARGIN) + _FRAMING_TOKENS
        usages = [Usage(max_prompt, max_output), Usage(0, max_output, cache_write=max_prompt)]
        if caches_for_an_hour(request):
            usages.append(Usage(0, max_output, cache_write=max_prompt, cache_write_1h=max_prompt))
        costs = [self.cost([model_name], usage, tier) for usage in usages for tier in possible_tiers(request)]
        if self.usd is not None:
            if None in costs:
                raise _no_price(str(model_name))
            if lacks_tier_price([model_name], self.prices, tier := served_tier(request)):
                raise _no_price(_at_tier(model_name, tier))
        return Charge(max(cost or 0 for cost in costs), max_prompt + max_output)

    def _fits(self, new_charge: Charge) -> bool:
        charges = [self.spent, *self._reserved, new_charge]
        fits_usd = self.usd is None or sum(charge.usd for charge in charges) <= self.usd
        fits_tokens = self.tokens is None or sum(charge.tokens for charge in charges) <= self.tokens
        return fits_usd and fits_tokens

    def __str__(self) -> str:
        text = f"{self.spent.tokens:,} tokens"
        if self.spent.usd:
            text += f" (${self.spent.usd:,.4f})"
        return text


def _at_tier(model_name: str | None, tier: str | None) -> str:
    return f"{model_name} at the {tier} tier"


def _no_price(what: str) -> CellFailed:
    return CellFailed(
        f"cap.usd cannot be enforced, since {what} has no price;"
        " add one to a spec's prices, or use cap.tokens"
    )

"""The spending cap of one command. A request is sent only if its worst case still fits."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.contract import Usage
from runner.errors import CellFailed
from runner.models.metering.ledger import total_tokens
from runner.models.prices import find_rate

# A provider's tokenizer may count half as many again as ours, and it adds framing and a prompt about tools.
_MORE_TOKENS, _FRAMING = 1.5, 600


class CapReached(CellFailed):
    """The cell is stopped. What it has paid for is in its journal."""


@dataclass(frozen=True)
class Charge:
    usd: float = 0.0
    tokens: int = 0


class Cap:
    def __init__(
        self, usd: float | None = None, tokens: int | None = None, prices: Mapping[str, Any] | None = None
    ) -> None:
        self.usd, self.tokens, self.prices = usd, tokens, prices or {}
        self.spent = Charge()
        self._held: list[Charge] = []
        self._is_reached = False
        self._changed = threading.Condition()

    def cost(self, names: Sequence[str | None], usage: Usage | None) -> float | None:
        rate = usage and find_rate(names, self.prices, usage.prompt)
        return rate.cost(usage) if rate else None

    def reserve(self, name: str | None, prompt: int, output: int) -> Charge:
        """Waits for requests under way, where they are all that stands in the way."""
        most = math.ceil(prompt * _MORE_TOKENS) + _FRAMING
        costs = [
            self.cost([name], usage) for usage in (Usage(most, output), Usage(0, output, cache_write=most))
        ]
        if self.usd is not None and None in costs:
            raise CellFailed(
                f"cap.usd cannot be kept, since {name} has no price; give it one, or use cap.tokens"
            )
        worst = Charge(max(cost or 0 for cost in costs), most + output)
        with self._changed:
            self._changed.wait_for(lambda: not self._held or self._fits(worst))
            self._is_reached = self._is_reached or not self._fits(worst)
            if self._is_reached:
                raise CapReached(
                    f"stopped at the cap, with {self} spent, since the next request might pass it;"
                    " run the same command to go on from here under a new cap"
                )
            self._held.append(worst)
        return worst

    def settle(self, worst: Charge, names: Sequence[str | None], usage: Usage | None) -> None:
        """Without usage, the worst case stands."""
        usd, tokens = self.cost(names, usage), total_tokens(usage)
        with self._changed:
            self._held.remove(worst)
            self.spent = Charge(
                self.spent.usd + (worst.usd if usd is None else usd),
                self.spent.tokens + (worst.tokens if tokens is None else tokens),
            )
            self._changed.notify_all()

    def _fits(self, more: Charge) -> bool:
        charges = [self.spent, *self._held, more]
        return (self.usd is None or sum(charge.usd for charge in charges) <= self.usd) and (
            self.tokens is None or sum(charge.tokens for charge in charges) <= self.tokens
        )

    def __str__(self) -> str:
        return f"{self.spent.tokens:,} tokens" + (f" (${self.spent.usd:,.4f})" if self.spent.usd else "")

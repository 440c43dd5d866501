"""Limits on the requests, tokens and money that one conversation may use."""

from dataclasses import dataclass

from runner.contract import Usage
from runner.errors import InputError, whole_number
from runner.models.metering.ledger import billed_usage, estimated_usage, total_tokens
from runner.models.metering.meter import Account


@dataclass(frozen=True)
class Limits:
    # The most requests in one turn.
    steps: int = 20
    # Counted with the run's tokenizer, so that the limit is the same for every provider.
    tokens: int | None = None
    usd: float | None = None

    def __post_init__(self) -> None:
        whole_number("task.max_steps", self.steps, 1)
        if self.tokens is not None:
            whole_number("task.max_tokens", self.tokens, 1)
        if self.usd is not None and (type(self.usd) not in (int, float) or not self.usd > 0):
            raise InputError(f"task.max_usd must be a number above 0, or null, not {self.usd!r}")

    def reached(self, account: Account, prompt_tokens: int) -> str | None:
        """Describes the limit that a request of this size would exceed. Returns None if it may be sent."""
        if _requests_this_turn(account) >= self.steps:
            return f"no answer in {self.steps} requests (task.max_steps)"
        if self.tokens and _tokens_used(account) + prompt_tokens > self.tokens:
            return f"no answer within {self.tokens:,} tokens (task.max_tokens)"
        if self.usd and _cost_with_next_prompt(account, prompt_tokens) > self.usd:
            return f"no answer within ${self.usd:g} (task.max_usd)"
        return None


def _requests_this_turn(account: Account) -> int:
    return sum(row["purpose"] == "main" and row["turn"] == account.turn for row in account.rows)


def _tokens_used(account: Account) -> int:
    return sum(total_tokens(estimated_usage(row)) or 0 for row in account.rows)


def _cost_with_next_prompt(account: Account, prompt_tokens: int) -> float:
    cap = account.meter.cap
    costs = []
    for row in account.rows:
        usage = billed_usage(row) or estimated_usage(row)
        costs.append(cap.cost([row["served_model"], row["model_name"]], usage))
    costs.append(cap.cost([account.meter.model_handle.name], Usage(prompt_tokens, 0)))
    return sum(filter(None, costs))

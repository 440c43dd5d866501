"""Limits on the requests, tokens and money that one conversation may use."""

from dataclasses import dataclass, replace

from runner.contract import Usage
from runner.errors import InputError, whole_number
from runner.models.metering.ledger import FAILED, Row, billed_usage, estimated_usage, total_tokens
from runner.models.metering.meter import Account
from runner.models.tiers import served_tier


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


def _own_rows(account: Account) -> list[Row]:
    """A request that the provider failed uses up none of the agent's allowance."""
    return [row for row in account.rows if row["status"] != FAILED]


def _requests_this_turn(account: Account) -> int:
    return sum(row["purpose"] == "main" and row["turn"] == account.turn for row in _own_rows(account))


def _tokens_used(account: Account) -> int:
    return sum(total_tokens(estimated_usage(row)) or 0 for row in _own_rows(account))


def _cost_with_next_prompt(account: Account, prompt_tokens: int) -> float:
    cap = account.meter.cap
    model_handle = account.meter.model_handle
    costs = []
    next_tier = served_tier(model_handle.options)
    for row in _own_rows(account):
        usage = billed_usage(row) or estimated_usage(row)
        if usage and usage.output is None:
            usage = replace(usage, output=row["est_output"])
        costs.append(cap.cost([row["served_model"], row["model_name"]], usage, row["tier"]))
        if row["purpose"] == "main":
            next_tier = row["tier"]
    costs.append(cap.cost([model_handle.name], Usage(prompt_tokens, 0), next_tier))
    return sum(filter(None, costs))

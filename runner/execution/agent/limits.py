"""How far one conversation may go."""

from dataclasses import dataclass

from runner.contract import Usage
from runner.errors import InputError, whole_number
from runner.models.metering.ledger import billed_usage, estimated_usage, total_tokens
from runner.models.metering.meter import Account


@dataclass(frozen=True)
class Limits:
    # Requests in one turn.
    steps: int = 20
    # By our count, which is the same whoever the provider is.
    tokens: int | None = None
    usd: float | None = None

    def __post_init__(self) -> None:
        whole_number("task.max_steps", self.steps, 1)
        if self.tokens is not None:
            whole_number("task.max_tokens", self.tokens, 1)
        if self.usd is not None and (type(self.usd) not in (int, float) or not self.usd > 0):
            raise InputError(f"task.max_usd must be a number above 0, or null, not {self.usd!r}")

    def reached(self, account: Account, prompt: int) -> str | None:
        """Why a request with a prompt of this size may not be sent, if it may not."""
        rows, cap = account.rows, account.meter.cap
        if sum(row["purpose"] == "main" and row["turn"] == account.turn for row in rows) >= self.steps:
            return f"no answer in {self.steps} requests (task.max_steps)"
        if (
            self.tokens
            and prompt + sum(total_tokens(estimated_usage(row)) or 0 for row in rows) > self.tokens
        ):
            return f"no answer within {self.tokens:,} tokens (task.max_tokens)"
        if self.usd:
            costs = [
                cap.cost([row["served_model"], row["model_name"]], billed_usage(row) or estimated_usage(row))
                for row in rows
            ]
            if (
                sum(filter(None, [*costs, cap.cost([account.meter.model_handle.name], Usage(prompt, 0))]))
                > self.usd
            ):
                return f"no answer within ${self.usd:g} (task.max_usd)"
        return None

"""Holds an outside agent to the same cap, limits and cache policy as our own loop, request by request."""

import threading
from collections.abc import Mapping

from runner.contract import Usage
from runner.errors import Cancelled, CellFailed
from runner.execution.agent.limits import Limits
from runner.execution.proxy.request import ProxiedRequest
from runner.execution.proxy.server import Denied
from runner.models.metering.cap import Charge
from runner.models.metering.ledger import REFUSED
from runner.models.metering.meter import Account
from runner.models.metering.prompts import call_text
from runner.models.refusals import is_passing


class ProxyLimiter:
    def __init__(self, account: Account, limits: Limits, password: str) -> None:
        self._account, self._meter, self._limits, self._lock = (
            account,
            account.meter,
            limits,
            threading.Lock(),
        )
        # The agent is given this in place of the key, which it therefore cannot leak.
        self.password = password
        self._held: dict[int, Charge] = {}
        self._failure: Exception | None = None
        self._retries = self.requests = 0
        self._is_down = False
        self.limit: str | None = None
        # Each tool result that reached the model, and its call. They stay in memory.
        self.results: dict[tuple[str | None, str], None] = {}
        self.calls: dict[str | None, str] = {}

    def headers(self, given: Mapping[str, str]) -> Mapping[str, str]:
        if not any(self.password in value for value in given.values()):
            raise Denied("this tap serves only the agent that it was started for")
        return {
            name: value.replace(self.password, self._meter.model_handle.model.key)
            for name, value in given.items()
        }

    def before(self, exchange: ProxiedRequest) -> None:
        model_handle = self._meter.model_handle
        with self._lock:
            exchange.turn = self._account.turn
            exchange.start_with(self._account.nonce(is_resumable=False))
            exchange.limit_output(
                model_handle.max_output, getattr(model_handle.model, "output_field", "max_tokens")
            )
            parts = exchange.estimates(self._meter.count)
            prompt = sum(parts.values()) if parts else len(exchange.raw)
            self.limit = self.limit or self._limits.reached(self._account, prompt)
        if self.limit:
            raise Denied(self.limit)
        output = model_handle.max_output if exchange.max_output is None else exchange.max_output
        try:
            self.check()
            self._held[id(exchange)] = self._meter.cap.reserve(
                exchange.model or model_handle.name, prompt, output
            )
        except (CellFailed, Cancelled) as failure:
            self._failure = failure
            raise Denied(str(failure)) from failure

    def after(self, exchange: ProxiedRequest) -> None:
        usage = Usage(0, 0) if exchange.status in ("failed", *REFUSED) else exchange.usage
        self._meter.cap.settle(
            self._held.pop(id(exchange)), [exchange.accumulator.model, exchange.model], usage
        )
        with self._lock:
            self._is_down = exchange.status == "failed" and (
                is_passing(exchange.code) or exchange.code in (401, 403)
            )
            if exchange.status == "failed":
                self._retries += 1
                return
            self._account.add(exchange.row(self._meter.count) | {"retries": self._retries})
            self._retries, self.requests = 0, self.requests + 1
            for message in exchange.messages if exchange.status == "ok" else ():
                self.calls |= {call.id: call_text(call) for call in message.calls}
                if message.role == "tool":
                    self.results[message.call_id, message.text] = None

    def check(self) -> None:
        self._meter.check()
        if self._failure:
            raise self._failure

    def finish(self, has_succeeded: bool) -> None:
        """Raises if it was not the agent that failed."""
        if self._failure:
            raise self._failure
        # An agent may print the error and exit 0.
        if self._is_down or (self._retries and not has_succeeded):
            raise CellFailed(
                f"the provider failed the agent's last {self._retries} requests; run it again to go on"
            )

"""Applies the built-in agent loop's cap, limits and cache policy to each request of an outside agent."""

import threading
from collections.abc import Mapping

from runner.contract import Unavailable, Usage
from runner.errors import Cancelled, CellFailed
from runner.execution.agent.limits import Limits
from runner.execution.proxy.request import ProxiedRequest, billed_api
from runner.execution.proxy.server import Denied
from runner.models.metering.cap import Charge
from runner.models.metering.ledger import FAILED, billed_usage, total_tokens
from runner.models.metering.meter import Account
from runner.models.metering.prompts import call_text
from runner.models.prompt_caches import caches_only_on_request
from runner.models.stops import CUT_SHORT


class ProxyLimiter:
    def __init__(self, account: Account, limits: Limits, password: str) -> None:
        self._account = account
        self._meter = account.meter
        self._limits = limits
        self._lock = threading.Lock()
        # The agent gets this in place of the API key, so that it cannot leak the key.
        self.password = password
        # The cap's reservation for each request in flight, by the request's `id()`.
        self._reservations: dict[int, Charge] = {}
        self._failure: Exception | None = None
        # The failed requests since the last row of the ledger, and since the last reply.
        self._retries = 0
        self._failures = 0
        self._last_error = ""
        self._is_provider_down = False
        self._tool_limit: str | None = None
        self.requests = 0
        # Describes the limit that stopped the agent, if one did.
        self.limit_reached: str | None = None
        # An ordered set of the tool results that reached the model, as (call id, text), and the text
        # of each call by id. Both are kept only in memory.
        self.tool_results: dict[tuple[str | None, str], None] = {}
        self.tool_calls: dict[str | None, str] = {}

    def upstream_headers(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        if not any(self.password in value for value in headers.values()):
            raise Denied("this tap serves only the agent that it was started for")
        key = self._meter.model_handle.model.key
        return {name: value.replace(self.password, key) for name, value in headers.items()}

    def before_request(self, request: ProxiedRequest) -> None:
        model_handle = self._meter.model_handle
        with self._lock:
            request.turn = self._account.turn
            is_fixed = caches_only_on_request(billed_api(request.path), request.model)
            if is_fixed and self._meter.prompt_cache == "none":
                request.remove_breakpoints()
            request.insert_nonce(self._account.nonce(is_resumable=False, is_fixed=is_fixed))
            output_field = getattr(model_handle.model, "output_field", "max_tokens")
            request.limit_output(model_handle.max_output, output_field)
            estimates = request.estimate_prompt(self._meter.count)
            prompt_tokens = sum(estimates.values()) if estimates else len(request.raw_body)
            unseen_tokens = self._unseen_tokens(request)
            if not self.limit_reached:
                self.limit_reached = self._limits.reached(self._account, prompt_tokens)
        if self.limit_reached:
            raise Denied(self.limit_reached)
        model_name = request.model or model_handle.name
        max_output = model_handle.max_output if request.max_output is None else request.max_output
        try:
            self.check()
            self._reservations[id(request)] = self._meter.cap.reserve(
                model_name, prompt_tokens + unseen_tokens, max_output * request.choices, request.body
            )
        except (CellFailed, Cancelled) as failure:
            self._failure = failure
            raise Denied(str(failure)) from failure

    def _unseen_tokens(self, request: ProxiedRequest) -> int:
        """The most that the prompt may hold beyond the request's text."""
        if request.uses_stored_history:
            return max((total_tokens(billed_usage(row)) or 0 for row in self._account.rows), default=0)
        return self._account.reasoning_tokens()

    def after_request(self, request: ProxiedRequest) -> None:
        usage = request.usage if request.may_be_billed else Usage(0, 0)
        reservation = self._reservations.pop(id(request))
        self._meter.cap.settle(reservation, [request.response.model, request.model], usage, request.tier)
        with self._lock:
            self._is_provider_down = request.is_outage
            if request.tools:
                self._tool_limit = request.tool_limit
            has_failed = request.status == FAILED or request.is_outage
            self._last_error = request.error or "the reply broke off"
            self._failures = self._failures + 1 if has_failed else 0
            if request.status == FAILED and not request.may_be_billed:
                self._retries += 1
                return
            self._account.add(request.ledger_row(self._meter.count) | {"retries": self._retries})
            self._retries = 0
            self.requests += 1
            if request.status == "ok":
                self._record_tool_use(request)

    def _record_tool_use(self, request: ProxiedRequest) -> None:
        for message in request.messages:
            self.tool_calls |= {call.id: call_text(call) for call in message.calls}
            if message.role == "tool":
                self.tool_results[message.call_id, message.text] = None

    def check(self) -> None:
        """Raises if the cell must stop."""
        self._meter.check()
        if self._failure:
            raise self._failure

    def finish(self, has_succeeded: bool) -> None:
        """Raises if the run failed for a reason that is not the agent's fault, such as an outage."""
        if self._failure:
            raise self._failure
        if self._tool_limit:
            raise Unavailable(self._tool_limit)
        # An agent may print the provider's error and still exit with code 0.
        if self._is_provider_down or (self._failures and not has_succeeded):
            raise CellFailed(
                f"the provider failed the agent's last {self._failures} requests"
                f" ({self._meter.mask(self._last_error)}); once that is fixed, the same command resumes"
            )
        self.limit_reached = self.limit_reached or self._cut_short()

    def _cut_short(self) -> str | None:
        """The reason, if the agent's last reply was cut short. Its requests without tools are side jobs."""
        rows = [row for row in self._account.rows if row["turn"] == self._account.turn]
        rows = [row for row in rows if row["offered"]] or rows
        return CUT_SHORT.get(rows[-1]["status"]) if rows else None

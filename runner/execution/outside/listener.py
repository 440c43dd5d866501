"""Watches an outside agent's requests for the tool under test, and applies the arm's compressor to them."""

import threading
from collections import Counter
from collections.abc import Mapping
from functools import partial

from runner.contract import ToolCall
from runner.errors import Cancelled, CellFailed
from runner.execution.compression import COMPRESSOR_FAILED, UNKNOWN_CALL, ResultCompressor
from runner.execution.outside.agent import OutsideAgent
from runner.execution.outside.tool_results import rewrite_around, rewrite_json_fields, rewrite_results
from runner.execution.proxy.limiter import ProxyLimiter
from runner.execution.proxy.request import ProxiedRequest
from runner.execution.proxy.server import Denied
from runner.io.text import storable


class ConversationRecord:
    """What one item's requests showed, over all its turns."""

    def __init__(self, compressor: ResultCompressor | None, agent: OutsideAgent) -> None:
        self._compressor = compressor
        self._agent = agent
        self._lock = threading.Lock()
        # Every request repeats the earlier results. Each is compressed and counted once, so that the
        # prompt's prefix stays the same and the provider's cache still holds.
        self._compressed: dict[tuple[str, str], str] = {}
        self.calls: list[ToolCall] = []
        self.compressor_scores: Counter[str] = Counter()
        self.compressor_problem: str | None = None

    def compress_results(self, request: ProxiedRequest) -> None:
        if self._compressor is None:
            return
        calls = {call.id: call for message in request.messages for call in message.calls}

        def rewrite(call_id: str, text: str) -> str:
            if (call_id, text) not in self._compressed:
                compress = partial(self._compress, calls.get(call_id, UNKNOWN_CALL))
                self._compressed[call_id, text] = rewrite_around(
                    text,
                    self._agent.own_text,
                    lambda output: rewrite_json_fields(output, self._agent.json_fields or (), compress),
                )
            return self._compressed[call_id, text]

        with self._lock:
            if rewrite_results(request.body, rewrite):
                request.body_changed()

    def _compress(self, call: ToolCall, text: str) -> str:
        assert self._compressor
        if not text:
            return text
        compressed = self._compressor.apply(call, storable(text), self.compressor_scores)
        if compressed.failure:
            self.compressor_problem = f"{COMPRESSOR_FAILED}: {compressed.failure}"
        return compressed.text


class AgentListener:
    """Listens to one turn's tap, in front of the limiter."""

    def __init__(self, limiter: ProxyLimiter, record: ConversationRecord, tool_prefix: str | None) -> None:
        self._limiter = limiter
        self._record = record
        self._tool_prefix = tool_prefix
        self._failure: Exception | None = None
        # Whether the model was ever told of the MCP server's tools.
        self.saw_server = False

    def upstream_headers(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        return self._limiter.upstream_headers(headers)

    def before_request(self, request: ProxiedRequest) -> None:
        try:
            self._record.compress_results(request)
        except (CellFailed, Cancelled) as failure:
            self._failure = failure
            raise Denied(str(failure)) from failure
        if self._tool_prefix and not self.saw_server:
            self.saw_server = self._tool_prefix in str(request.body)
        self._limiter.before_request(request)

    def after_request(self, request: ProxiedRequest) -> None:
        self._limiter.after_request(request)
        if request.status == "ok":
            self._record.calls += request.response.message.calls

    def check(self) -> None:
        """Raises if the cell must stop."""
        self.raise_failure()
        self._limiter.check()

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure

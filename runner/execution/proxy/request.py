"""One request through the tap, with its response. Only the resulting ledger row is stored."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from runner.contract import Message, ToolSchema, Usage
from runner.errors import one_line
from runner.io.digests import bytes_digest
from runner.models.metering.ledger import FAILED, PROMPT_COMPONENTS, REFUSED, Row, billed_columns
from runner.models.metering.prompts import TokenCounter, count_components, entry, output_tokens, schema_text
from runner.models.refusals import implied_status, is_retryable, refusal, tool_limit
from runner.models.responses import ResponseAccumulator
from runner.models.stops import stop_status
from runner.models.tiers import served_tier
from runner.models.usage import usage_or_none
from runner.models.wire import as_list, content_text, get_nested, offered_tools, parse_request

# The suffixes of the URL paths that are billed, and the API that each belongs to.
_BILLED_PATHS = {
    "/completions": "openai",
    "/responses": "openai",
    "/responses/compact": "openai",
    "/embeddings": "openai",
    "/messages": "anthropic",
}
# Claude Code opens its system prompt with this line, which Anthropic leaves out of the cached prefix.
_BILLING_HEADER = re.compile(r"x-anthropic-billing-header:.*\s*")


def billed_api(path: str) -> str | None:
    """Returns the API that a URL path belongs to, or None if requests to it are not billed."""
    for suffix, api in _BILLED_PATHS.items():
        if path.rstrip("/").endswith(suffix):
            return api
    return None


@dataclass
class ProxiedRequest:
    path: str
    raw_body: bytes
    turn: str | None
    purpose: str | None
    response: ResponseAccumulator = field(default_factory=ResponseAccumulator)
    # A ledger status. A request that `failed` gets a row only if it may have been billed.
    status: str = "interrupted"
    # The upstream's HTTP status, if it answered.
    http_status: int | None = None
    # True if it failed for a reason that is not the client's fault, such as an overload.
    is_outage: bool = False
    # Set if it was refused for the number of its tools.
    tool_limit: str | None = None

    def __post_init__(self) -> None:
        self.started = datetime.now(UTC).isoformat(timespec="seconds")
        self._start_time = time.perf_counter()
        self.reply_hash = hashlib.sha256()
        self._is_edited = False
        # What the upstream said, if it failed the request.
        self.error: str | None = None
        try:
            body = json.loads(self.raw_body)
            self._parsed = parse_request(body) if isinstance(body, dict) else None
        except (ValueError, RecursionError):
            self._parsed = None
        self.body: dict[str, Any] = body if self._parsed else {}
        self.is_embedding = self.path.rstrip("/").endswith("/embeddings")
        # A chat stream reports usage only on request. If the client did not ask for it, the tap does,
        # and hides the extra chunk from the client.
        self.hides_usage = (
            self.path.rstrip("/").endswith("/completions")
            and self.body.get("stream") is True
            and not get_nested(self.body, "stream_options", "include_usage")
        )
        if self.hides_usage:
            options = self.body.get("stream_options")
            if not isinstance(options, dict):
                options = {}
            self.body["stream_options"] = options | {"include_usage": True}

    @property
    def messages(self) -> list[Message]:
        return self._parsed[0] if self._parsed else []

    @property
    def tools(self) -> list[ToolSchema]:
        return self._parsed[1] if self._parsed else []

    @property
    def model(self) -> str | None:
        return content_text(self.body.get("model")) or None

    @property
    def max_output(self) -> int | None:
        if self.is_embedding:
            return 0
        for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"):
            limit = self.body.get(name)
            if type(limit) is int and limit > 0:
                return limit
        return None

    @property
    def forwarded_body(self) -> bytes:
        if self.hides_usage or self._is_edited:
            return json.dumps(self.body).encode()
        return self.raw_body

    @property
    def choices(self) -> int:
        """How many replies it asks for. Each may be as long as the output limit."""
        count = self.body.get("n")
        return count if type(count) is int and count > 1 else 1

    @property
    def uses_stored_history(self) -> bool:
        """Conversation history that the server stores never passes through the tap."""
        return bool(self.body.get("previous_response_id") or self.body.get("conversation"))

    @property
    def tier(self) -> str | None:
        return served_tier(self.body, self.response.tiers)

    def body_changed(self) -> None:
        """Call it after editing `body` in place, so that it is parsed again and forwarded as edited."""
        if self._parsed:
            self._parsed = parse_request(self.body)
            self._is_edited = True

    def limit_output(self, tokens: int, chat_field: str) -> None:
        """Sets an output limit if the request has none, since its worst-case cost would be unbounded."""
        if self.body and self.max_output is None and not self.path.endswith("/compact"):
            name = "max_output_tokens" if "/responses" in self.path else chat_field
            self.body[name] = tokens
            self._is_edited = True

    def insert_nonce(self, nonce: str) -> None:
        """Prefixes the first tool description and the prompt's first text with the nonce."""
        if self.is_embedding:
            return
        tools = [get_nested(tool, "function") or tool for _, tool in offered_tools(self.body)]
        for places in ([(tool, "description") for tool in tools], self._opening_texts()):
            for container, key in places:
                text = get_nested(container, key)
                if not isinstance(text, str):
                    continue
                start = header.end() if (header := _BILLING_HEADER.match(text)) else 0
                if text[start:]:
                    container[key] = text[:start] + nonce + text[start:]
                    break
        self.body_changed()

    def remove_breakpoints(self) -> None:
        """Removes Anthropic's cache breakpoints. A field of that name in a schema or a call stays."""
        holders = [self.body]
        while holders:
            holder = holders.pop()
            holder.pop("cache_control", None)
            for key in ("tools", "system", "messages", "content"):
                holders += [item for item in as_list(holder.get(key)) if isinstance(item, dict)]
        self.body_changed()

    def _opening_texts(self) -> Iterator[tuple[Any, str]]:
        """Yields each object and key that may hold the start of the prompt, in order."""
        messages = as_list(self.body.get("messages", self.body.get("input")))
        places = [(self.body, "system"), (self.body, "instructions")]
        places += [(message, "content") for message in messages]
        for container, key in places:
            yield container, key
            yield from ((block, "text") for block in as_list(get_nested(container, key)))
        yield self.body, "input"

    def estimate_prompt(self, count: TokenCounter) -> dict[str, int] | None:
        """Counts the prompt's tokens by component, or returns None if the tap cannot see all of it."""
        if self._parsed is None or self.uses_stored_history:
            return None
        if self.is_embedding:
            input_tokens = sum(count(message.text) for message in self.messages)
            return dict.fromkeys(PROMPT_COMPONENTS, 0) | {"context": input_tokens}
        schema_tokens = sum(count(schema_text(tool)) for tool in self.tools)
        return count_components(map(entry, self.messages), schema_tokens, count)

    def fail(self, http_status: int | None, error_text: str = "") -> None:
        """Records an error. A status of None means that the upstream could not be reached."""
        self.status = refusal(http_status, error_text) or FAILED
        self.error = f"HTTP {http_status}: {one_line(error_text)[:300]}" if http_status else "no answer"
        self.tool_limit = tool_limit(http_status, error_text)
        self.is_outage = is_retryable(http_status) or http_status in (401, 403)

    def end(self, is_complete: bool) -> None:
        """Records the end of a reply whose HTTP status was a success. It may still hold an error."""
        if error := self.response.error:
            self.fail(implied_status(error), error)
            if self.status != FAILED and self._has_begun:
                # `overflow` and `refused` would say that nothing was billed.
                self.status = "window_full" if self.status == "overflow" else "filtered"
        else:
            self.status = "ok" if is_complete else "interrupted"

    @property
    def _has_begun(self) -> bool:
        usage = usage_or_none(self.response.usage)
        return self.response.has_output or bool(usage and usage.prompt)

    @property
    def may_be_billed(self) -> bool:
        return self._has_begun if self.status in (FAILED, *REFUSED) else True

    @cached_property
    def usage(self) -> Usage | None:
        usage = usage_or_none(self.response.usage)
        if usage is None:
            return None
        if self.is_embedding:
            return replace(usage, output=0)
        if self.status == "interrupted" and not self.response.stop:
            # An output count from the middle of a stream is not final.
            return replace(usage, output=None)
        if usage.output is None and self.response.error and not self.response.has_output:
            return replace(usage, output=0)
        return usage

    def ledger_row(self, count: TokenCounter) -> Row:
        prompt_tokens = self.estimate_prompt(count) or {}
        reply = self.response.message
        default_purpose = "embed" if self.is_embedding else "main"
        return {
            "turn": self.turn,
            "purpose": self.purpose or default_purpose,
            "status": stop_status(self.response.stop) if self.status == "ok" else self.status,
            "messages": len(self.messages) if self._parsed else None,
            **{f"est_{component}": tokens for component, tokens in prompt_tokens.items()},
            "est_output": output_tokens(reply, count),
            **billed_columns(self.usage),
            "provider": billed_api(self.path),
            "model_name": self.model,
            "served_model": self.response.model or None,
            "stop": self.response.stop or None,
            "tier": self.tier,
            "simulated": False,
            "offered": [tool.name for tool in self.tools],
            "called": [call.name for call in reply.calls],
            "resumed": False,
            "started": self.started,
            "latency_ms": (time.perf_counter() - self._start_time) * 1000,
            "request_sha256": bytes_digest(self.raw_body),
            "reply_sha256": self.reply_hash.hexdigest(),
        }

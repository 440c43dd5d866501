"""One request through the tap: what was asked, what was heard, and the ledger row that alone is kept."""

import hashlib
import json
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from runner.contract import Message, ToolSchema, Usage
from runner.io.digests import bytes_digest
from runner.models.metering.ledger import PROMPT, Row, billed_columns
from runner.models.metering.prompts import Count, entry, estimate, output_tokens, schema_text
from runner.models.responses import ResponseAccumulator
from runner.models.usage import usage_or_none
from runner.models.wire import field_of, listed, request_of, text_of

# The endings of the paths that are billed, with their provider's API.
_BILLED = {
    "/completions": "openai",
    "/responses": "openai",
    "/responses/compact": "openai",
    "/embeddings": "openai",
    "/messages": "anthropic",
}


def billed_api(path: str) -> str | None:
    return next((api for ending, api in _BILLED.items() if path.rstrip("/").endswith(ending)), None)


@dataclass
class ProxiedRequest:
    path: str
    raw: bytes
    turn: str | None
    purpose: str | None
    accumulator: ResponseAccumulator = field(default_factory=ResponseAccumulator)
    # One of the ledger's; or `failed`, which is not billed and becomes no row.
    status: str = "interrupted"
    # The upstream's HTTP status, if it answered.
    code: int | None = None

    def __post_init__(self) -> None:
        self.started, self._clock = datetime.now(UTC).isoformat(timespec="seconds"), time.perf_counter()
        self.reply_hash, self._is_edited = hashlib.sha256(), False
        try:
            body = json.loads(self.raw)
            self._asked = request_of(body) if isinstance(body, dict) else None
        except (ValueError, RecursionError):
            self._asked = None
        self.body: dict[str, Any] = body if self._asked else {}
        self.is_embedding = self.path.rstrip("/").endswith("/embeddings")
        # A stream of chat has no usage unless it is asked for.
        self.hides_usage = (
            self.path.rstrip("/").endswith("/completions")
            and self.body.get("stream") is True
            and not field_of(self.body, "stream_options", "include_usage")
        )
        if self.hides_usage:
            options = self.body.get("stream_options")
            self.body["stream_options"] = {
                **(options if isinstance(options, dict) else {}),
                "include_usage": True,
            }

    @property
    def messages(self) -> list[Message]:
        return self._asked[0] if self._asked else []

    @property
    def tools(self) -> list[ToolSchema]:
        return self._asked[1] if self._asked else []

    @property
    def model(self) -> str | None:
        return text_of(self.body.get("model")) or None

    @property
    def max_output(self) -> int | None:
        limits = (self.body.get(f"max_{name}tokens") for name in ("", "completion_", "output_"))
        return 0 if self.is_embedding else next((n for n in limits if type(n) is int and n > 0), None)

    @property
    def forwarded(self) -> bytes:
        return json.dumps(self.body).encode() if self.hides_usage or self._is_edited else self.raw

    def limit_output(self, tokens: int, chat_field: str) -> None:
        """A request with no limit of its own has no worst case."""
        if self.body and self.max_output is None and not self.path.endswith("/compact"):
            self.body["max_output_tokens" if "/responses" in self.path else chat_field] = tokens
            self._is_edited = True

    def start_with(self, nonce: str) -> None:
        """At the first tool, and the first text."""
        tool = next(iter(listed(self.body.get("tools"))), None)
        first = next(iter(listed(self.body.get("messages", self.body.get("input")))), None)
        places = [
            (self.body, "system"),
            (self.body, "instructions"),
            (first, "content"),
            (self.body, "input"),
        ]
        holder, key = next(((h, k) for h, k in places if field_of(h, k)), (None, ""))
        if block := next(iter(listed(field_of(holder, key))), None):
            holder, key = block, "text"
        found: Any
        for found, name in ((field_of(tool, "function") or tool, "description"), (holder, key)):
            if isinstance(field_of(found, name), str) and not self.is_embedding:
                found[name], self._is_edited = nonce + found[name], True
        self._asked = self._asked and request_of(self.body)

    def estimates(self, count: Count) -> dict[str, int] | None:
        # What a server keeps of a conversation never passes through here.
        if self._asked is None or self.body.get("previous_response_id") or self.body.get("conversation"):
            return None
        if self.is_embedding:
            return dict.fromkeys(PROMPT, 0) | {
                "context": sum(count(message.text) for message in self.messages)
            }
        return estimate(
            map(entry, self.messages), sum(count(schema_text(tool)) for tool in self.tools), count
        )

    @cached_property
    def usage(self) -> Usage | None:
        usage = usage_or_none(self.accumulator.usage)
        if usage and self.is_embedding:
            return replace(usage, output=0)
        # A count from the middle of a stream is not the last.
        return (
            replace(usage, output=None)
            if usage and self.status == "interrupted" and not self.accumulator.stop
            else usage
        )

    def row(self, count: Count) -> Row:
        parts, said = self.estimates(count), self.accumulator.message
        estimates = {f"est_{part}": tokens for part, tokens in (parts or {}).items()}
        return {
            "turn": self.turn,
            "purpose": self.purpose or ("embed" if self.is_embedding else "main"),
            "status": self.status,
            "messages": len(self.messages) if self._asked else None,
            **estimates,
            "est_output": output_tokens(said, count),
            **billed_columns(self.usage),
            "provider": billed_api(self.path),
            "model_name": self.model,
            "served_model": self.accumulator.model or None,
            "stop": self.accumulator.stop or None,
            "simulated": False,
            "offered": [tool.name for tool in self.tools],
            "called": [call.name for call in said.calls],
            "resumed": False,
            "started": self.started,
            "latency_ms": (time.perf_counter() - self._clock) * 1000,
            "request_sha256": bytes_digest(self.raw),
            "reply_sha256": self.reply_hash.hexdigest(),
        }

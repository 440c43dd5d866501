"""OpenAI's Chat Completions and embeddings, at any server that speaks them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from runner.contract import Completion, Embedding, Message, ToolCall, ToolSchema
from runner.errors import CellFailed
from runner.models.live import LiveModel, parsed_arguments
from runner.models.usage import usage_or_none
from runner.models.wire import field_of, listed, reply_of, text_of

# Compatible servers that reason want these back with the calls that they led to.
_REASONING = ("reasoning_content", "reasoning_details")


@dataclass(kw_only=True)
class OpenAI(LiveModel):
    provider = "openai"
    home = "https://api.openai.com/v1"

    key_env: str = "OPENAI_API_KEY"
    embedding: str = "text-embedding-3-small"
    max_output_field: str | None = None

    @cached_property
    def _client(self) -> Any:
        import openai

        return openai.OpenAI(**self._client_settings())

    @property
    def output_field(self) -> str:
        """OpenAI's reasoning models refuse the older name, and some other servers ignore the newer."""
        is_openai = "openai" in (urlsplit(self.url).hostname or "")
        return self.max_output_field or ("max_completion_tokens" if is_openai else "max_tokens")

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        request: dict[str, Any] = {
            "model": self.name,
            "messages": list(map(_message, messages)),
            "extra_body": self._extra_body() | {self.output_field: self.max_output},
        }
        if tools:
            request["tools"] = [{"type": "function", "function": vars(tool)} for tool in tools]
        body, retries = self._send(lambda: self._client.chat.completions.with_raw_response.create(**request))
        choice = next(iter(listed(body.get("choices"))), None)
        if choice is None:
            raise CellFailed(f"the reply has no choices: {json.dumps(body)[:200]}")
        kept = {name: value for name in _REASONING if (value := field_of(choice, "message", name))}
        said, stop = replace(reply_of(body), opaque=kept or None), text_of(field_of(choice, "finish_reason"))
        return Completion(
            said, usage_or_none(body.get("usage")), text_of(body.get("model")) or None, stop, retries
        )

    def embed(self, texts: Sequence[str]) -> Embedding:
        request = {"model": self.embedding, "input": list(texts), "encoding_format": "float"}
        body, retries = self._send(lambda: self._client.embeddings.with_raw_response.create(**request))
        vectors = [row["embedding"] for row in sorted(body["data"], key=lambda row: row.get("index", 0))]
        usage = usage_or_none(body.get("usage"))
        return Embedding(
            vectors, usage and replace(usage, output=0), text_of(body.get("model")) or None, retries
        )


def _message(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        sent["tool_call_id"] = message.call_id
    if message.calls:
        sent["tool_calls"] = list(map(_call, message.calls))
    return sent | (message.opaque if isinstance(message.opaque, dict) else {})


def _call(call: ToolCall) -> dict[str, Any]:
    parsed = parsed_arguments(call.arguments)
    # As written where possible, since a change would break the server's cached prefix.
    arguments = json.dumps(parsed) if parsed in ({}, {"malformed": call.arguments}) else call.arguments
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name or "unnamed", "arguments": arguments},
    }

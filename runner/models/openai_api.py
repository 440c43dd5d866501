"""OpenAI's Chat Completions and embeddings APIs, on OpenAI or any compatible server."""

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
from runner.models.wire import content_text, first_item, get_nested, parse_reply

# Compatible servers expect a model's reasoning to be sent back with the tool calls that it led to.
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")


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
        """The request field that limits output tokens.

        OpenAI's reasoning models reject `max_tokens`, and some other servers ignore `max_completion_tokens`.
        """
        if self.max_output_field:
            return self.max_output_field
        is_openai = "openai" in (urlsplit(self.url).hostname or "")
        return "max_completion_tokens" if is_openai else "max_tokens"

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        request: dict[str, Any] = {
            "model": self.name,
            "messages": list(map(_api_message, messages)),
            "extra_body": self._extra_body() | {self.output_field: self.max_output},
        }
        if tools:
            request["tools"] = [{"type": "function", "function": vars(tool)} for tool in tools]
        body, retries = self._send(lambda: self._client.chat.completions.with_raw_response.create(**request))
        choice = first_item(body.get("choices"))
        if choice is None:
            raise CellFailed(f"the reply has no choices: {json.dumps(body)[:200]}")
        reasoning = {}
        for name in _REASONING_FIELDS:
            if value := get_nested(choice, "message", name):
                reasoning[name] = value
        return Completion(
            message=replace(parse_reply(body), opaque=reasoning or None),
            usage=usage_or_none(body.get("usage")),
            served_model=content_text(body.get("model")) or None,
            stop=content_text(get_nested(choice, "finish_reason")),
            retries=retries,
            tier=self._served_tier(body),
        )

    def embed(self, texts: Sequence[str]) -> Embedding:
        request = {"model": self.embedding, "input": list(texts), "encoding_format": "float"}
        body, retries = self._send(lambda: self._client.embeddings.with_raw_response.create(**request))
        vectors = [row["embedding"] for row in sorted(body["data"], key=lambda row: row.get("index", 0))]
        usage = usage_or_none(body.get("usage"))
        if usage is not None:
            usage = replace(usage, output=0)
        served_model = content_text(body.get("model")) or None
        return Embedding(vectors, usage, served_model, retries)


def _api_message(message: Message) -> dict[str, Any]:
    api_message: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        api_message["tool_call_id"] = message.call_id
    if message.calls:
        api_message["tool_calls"] = list(map(_api_tool_call, message.calls))
    if isinstance(message.opaque, dict):
        api_message.update(message.opaque)
    return api_message


def _api_tool_call(call: ToolCall) -> dict[str, Any]:
    parsed = parsed_arguments(call.arguments)
    # Valid arguments are sent back verbatim, since reformatting them would break the server's cached prefix.
    is_empty_or_malformed = parsed in ({}, {"malformed": call.arguments})
    arguments = json.dumps(parsed) if is_empty_or_malformed else call.arguments
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name or "unnamed", "arguments": arguments},
    }

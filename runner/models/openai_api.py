"""OpenAI's Chat Completions, Responses and embeddings APIs, on OpenAI or any compatible server."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from runner.contract import Completion, Embedding, Message, ToolCall, ToolSchema
from runner.errors import CellFailed, InputError, unknown
from runner.models import openai_responses
from runner.models.live import LiveModel, valid_arguments
from runner.models.usage import usage_or_none
from runner.models.wire import as_list, content_text, first_item, get_nested, parse_reply

# Compatible servers expect a model's reasoning to be sent back with the tool calls that it led to.
_REASONING_FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
# Gemini refuses a call that comes back without its thought signature. Google and LiteLLM put it in these.
_SIGNATURE_FIELDS = ("extra_content", "provider_specific_fields")
_APIS = ("chat", "responses")


@dataclass(kw_only=True)
class OpenAI(LiveModel):
    provider = "openai"
    home = "https://api.openai.com/v1"

    key_env: str = "OPENAI_API_KEY"
    embedding: str = "text-embedding-3-small"
    max_output_field: str | None = None
    api: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.api is not None and self.api not in _APIS:
            raise InputError(unknown("model.api", str(self.api), _APIS))
        if self.uses_responses:
            self._refuse_options(openai_responses.RESERVED_OPTIONS)

    @property
    def _is_openai(self) -> bool:
        return "openai" in (urlsplit(self.url).hostname or "")

    @property
    def uses_responses(self) -> bool:
        if self.api:
            return self.api == "responses"
        return self._is_openai and openai_responses.needs_responses(str(self.name), self.options or {})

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
        return "max_completion_tokens" if self._is_openai else "max_tokens"

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        if not self.uses_responses:
            return self._complete_chat(messages, tools)
        options = self._extra_body() | {"max_output_tokens": self.max_output}
        request = openai_responses.build_request(self.name, messages, tools, options)
        body, retries = self._send(lambda: self._client.responses.with_raw_response.create(**request))
        return self._completion(body, openai_responses.read_reply(body), retries)

    def _complete_chat(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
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
        reply = get_nested(choice, "message")
        opaque = _fields_of(reply, _REASONING_FIELDS)
        calls = [call for call in as_list(get_nested(reply, "tool_calls")) if isinstance(call, dict)]
        signatures = [_fields_of(call, _SIGNATURE_FIELDS) for call in calls]
        if any(signatures):
            opaque["tool_calls"] = signatures
        return self._completion(body, replace(parse_reply(body), opaque=opaque or None), retries)

    def embed(self, texts: Sequence[str]) -> Embedding:
        request = {"model": self.embedding, "input": list(texts), "encoding_format": "float"}
        body, retries = self._send(lambda: self._client.embeddings.with_raw_response.create(**request))
        vectors = [row["embedding"] for row in sorted(body["data"], key=lambda row: row.get("index", 0))]
        usage = usage_or_none(body.get("usage"))
        if usage is not None:
            usage = replace(usage, output=0)
        served_model = content_text(body.get("model")) or None
        return Embedding(vectors, usage, served_model, retries)


def _fields_of(record: Any, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := get_nested(record, name))}


def _api_message(message: Message) -> dict[str, Any]:
    opaque = dict(message.opaque) if isinstance(message.opaque, dict) else {}
    # By position, since some servers give calls no ids.
    signatures = iter(opaque.pop("tool_calls", ()))
    api_message: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        api_message["tool_call_id"] = message.call_id
    if message.calls:
        api_message["tool_calls"] = [_api_tool_call(call) | next(signatures, {}) for call in message.calls]
    return api_message | opaque


def _api_tool_call(call: ToolCall) -> dict[str, Any]:
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name or "unnamed", "arguments": valid_arguments(call.arguments)},
    }

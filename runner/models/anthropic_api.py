"""Anthropic's Messages API."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runner.contract import Completion, Message, ToolSchema
from runner.models.live import LiveModel, parsed_arguments
from runner.models.usage import usage_or_none
from runner.models.wire import as_list, content_text, get_nested, parse_reply

_THINKING_BLOCK_TYPES = ("thinking", "redacted_thinking")


@dataclass(kw_only=True)
class Anthropic(LiveModel):
    provider = "anthropic"
    home = "https://api.anthropic.com"

    key_env: str = "ANTHROPIC_API_KEY"

    @cached_property
    def _client(self) -> Any:
        import anthropic

        return anthropic.Anthropic(**self._client_settings())

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Completion:
        request: dict[str, Any] = {
            "model": self.name,
            "max_tokens": self.max_output,
            "messages": _api_messages([message for message in messages if message.role != "system"]),
            "extra_body": self._extra_body(),
        }
        if system := "\n\n".join(message.text for message in messages if message.role == "system"):
            request["system"] = system
        if tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in tools
            ]
        body, retries = self._send(lambda: self._client.messages.with_raw_response.create(**request))
        thinking = [
            block
            for block in as_list(body.get("content"))
            if get_nested(block, "type") in _THINKING_BLOCK_TYPES
        ]
        return Completion(
            message=replace(parse_reply(body), opaque=thinking or None),
            usage=usage_or_none(body.get("usage")),
            served_model=content_text(body.get("model")) or None,
            stop=content_text(body.get("stop_reason")),
            retries=retries,
            tier=self._served_tier(body),
        )


def _api_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """The API requires alternating roles, so the results of one reply's tool calls share a message."""
    api_messages: list[dict[str, Any]] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        blocks = _content_blocks(message)
        if message.ends_prefix:
            # The API caches nothing without an explicit cache breakpoint.
            blocks[-1] = blocks[-1] | {"cache_control": {"type": "ephemeral"}}
        if api_messages and api_messages[-1]["role"] == role:
            api_messages[-1]["content"] += blocks
        else:
            api_messages.append({"role": role, "content": blocks})
    return api_messages


def _content_blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}]
    blocks = list(as_list(message.opaque))
    if message.text.strip():
        blocks.append({"type": "text", "text": message.text})
    for call in message.calls:
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": parsed_arguments(call.arguments)}
        )
    # The API rejects an empty message.
    return blocks or [{"type": "text", "text": "(nothing)"}]

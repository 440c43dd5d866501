"""Anthropic's Messages API."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runner.contract import Completion, Message, ToolSchema
from runner.models.live import LiveModel, parsed_arguments
from runner.models.usage import usage_or_none
from runner.models.wire import field_of, listed, reply_of, text_of

_THINKING = ("thinking", "redacted_thinking")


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
            "messages": _turns([message for message in messages if message.role != "system"]),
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
        thinking = [block for block in listed(body.get("content")) if field_of(block, "type") in _THINKING]
        said, served = replace(reply_of(body), opaque=thinking or None), text_of(body.get("model")) or None
        return Completion(
            said, usage_or_none(body.get("usage")), served, text_of(body.get("stop_reason")), retries
        )


def _turns(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Roles alternate, so the results of one reply's calls share a message."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        role, blocks = "assistant" if message.role == "assistant" else "user", _blocks(message)
        if message.ends_prefix:
            # Nothing is cached without a mark.
            blocks[-1] = blocks[-1] | {"cache_control": {"type": "ephemeral"}}
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}]
    text = [{"type": "text", "text": message.text}] if message.text.strip() else []
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": parsed_arguments(call.arguments)}
        for call in message.calls
    ]
    # The API takes no empty message.
    return [*listed(message.opaque), *text, *calls] or [{"type": "text", "text": "(nothing)"}]

"""Anthropic's Messages API."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runner.contract import Completion, Message, ToolCall, ToolSchema
from runner.models.live import LiveModel, parsed_arguments
from runner.models.reply_layout import Part, call_placeholder, filled_parts, text_placeholder
from runner.models.versions import model_version
from runner.models.wire import as_list, content_text, get_nested, parse_reply

_THINKING_BLOCK_TYPES = ("thinking", "redacted_thinking")
# From this version on, a request is refused if anything before one of its thinking blocks has changed.
# Earlier models need their thinking back regardless.
_BINDS_THINKING_FROM = (5, 1)
_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}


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
            "extra_body": self._extra_body(),
        }
        system_messages = [message for message in messages if message.role == "system"]
        if system := "\n\n".join(message.text for message in system_messages):
            # Tools come before the system prompt, so this breakpoint covers them too.
            marked = [{"type": "text", "text": system} | _BREAKPOINT]
            request["system"] = marked if system_messages[-1].ends_prefix else system
        if tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in tools
            ]
        prefix = _Prefix([system, request.get("tools")])
        request["messages"] = _api_messages([m for m in messages if m.role != "system"], prefix)
        body, retries = self._send(lambda: self._client.messages.with_raw_response.create(**request))
        version = max(model_version("claude", name) for name in (self.name, content_text(body.get("model"))))
        layout = _layout(as_list(body.get("content")), prefix if version >= _BINDS_THINKING_FROM else None)
        return self._completion(body, replace(parse_reply(body), opaque=layout), retries)


class _Prefix:
    """A running digest of what the model is shown. Cache breakpoints are no part of it."""

    def __init__(self, opening: Any) -> None:
        self._hash = hashlib.sha256(json.dumps(opening).encode())

    def add(self, role: str, block: Part) -> None:
        self._hash.update(json.dumps([role, block], sort_keys=True).encode())

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()


def _layout(blocks: Sequence[Any], prefix: _Prefix | None) -> list[Part] | None:
    """Given the request's prefix, each thinking block records what came before it."""
    layout = []
    for block in blocks:
        kind = get_nested(block, "type")
        if kind in _THINKING_BLOCK_TYPES:
            layout.append(block | {"prefix": prefix.digest} if prefix else block)
        elif kind == "tool_use":
            layout.append(call_placeholder())
            block = {name: block.get(name) for name in ("type", "id", "name", "input")}
        elif text := content_text(block):
            layout.append(text_placeholder(text))
            block = {"type": "text", "text": text}
        else:
            continue
        if prefix:
            prefix.add("assistant", block)
    return layout if any("placeholder" not in part for part in layout) else None


def _api_messages(messages: Sequence[Message], prefix: _Prefix) -> list[dict[str, Any]]:
    """The API requires alternating roles, so the results of one reply's tool calls share a message."""
    api_messages: list[dict[str, Any]] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        blocks = []
        for block in _content_blocks(message):
            # A thinking block whose prefix has changed is left out.
            if block.pop("prefix", None) in (None, prefix.digest):
                prefix.add(role, block)
                blocks.append(block)
        if message.ends_prefix:
            # The API caches nothing without a breakpoint, and takes none on a thinking block.
            last = next(block for block in reversed(blocks) if block["type"] not in _THINKING_BLOCK_TYPES)
            last.update(_BREAKPOINT)
        if api_messages and api_messages[-1]["role"] == role:
            api_messages[-1]["content"] += blocks
        else:
            api_messages.append({"role": role, "content": blocks})
    return api_messages


def _content_blocks(message: Message) -> Iterator[Part]:
    if message.role == "tool":
        yield {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
        return
    for part, value in filled_parts(message, as_list(message.opaque)):
        if value is None:
            yield dict(part)
        elif isinstance(value, ToolCall):
            arguments = parsed_arguments(value.arguments)
            yield {"type": "tool_use", "id": value.id, "name": value.name, "input": arguments}
        elif value.strip():
            yield {"type": "text", "text": value}
    if not (message.text.strip() or message.calls):
        # The API rejects an empty message.
        yield {"type": "text", "text": "(nothing)"}

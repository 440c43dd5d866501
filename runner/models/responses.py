"""Puts a provider's reply together from its JSON, or from the events of its stream, in either API."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from runner.contract import Message, ToolCall
from runner.models.wire import field_of, listed, reply_of


@dataclass
class ResponseAccumulator:
    id: str | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None
    stop: str | None = None
    is_embedding: bool = False
    _whole: Message | None = None
    _text: list[str] = field(default_factory=list)
    # Each call's name and arguments so far, by its place in the reply.
    _calls: dict[str, list[str]] = field(default_factory=dict)

    @property
    def message(self) -> Message:
        calls = [ToolCall(place, name, arguments) for place, (name, arguments) in self._calls.items()]
        return self._whole or Message("assistant", "".join(self._text), calls)

    def add(self, event: Any) -> None:
        kind, body = field_of(event, "type"), reply_body(event)
        if body is not None:
            self.id, self.model = _text(body.get("id")) or self.id, _text(body.get("model")) or self.model
            self.is_embedding = body.get("object") == "list"
            if isinstance(body.get("usage"), dict):
                # A stream's first count of output is a placeholder.
                self.usage = body["usage"] | ({"output_tokens": None} if kind == "message_start" else {})
            choice = next(iter(listed(body.get("choices"))), None)
            self.stop = _text(field_of(choice, "finish_reason") or body.get("stop_reason")) or self.stop
            if (delta := field_of(choice, "delta")) is not None:
                self._add_delta(delta)
            elif kind != "message_start" and (choice or not {"content", "output"}.isdisjoint(body)):
                self._whole = reply_of(body)
        elif kind == "message_delta":
            self.stop = _text(field_of(event, "delta", "stop_reason"))
            if isinstance(event.get("usage"), dict):
                self.usage = (self.usage or {}) | {n: v for n, v in event["usage"].items() if v is not None}
        elif kind == "content_block_start" and field_of(event, "content_block", "type") == "tool_use":
            self._extend(event.get("index"), field_of(event, "content_block", "name"), "")
        elif kind == "content_block_delta":
            self._text.append(_text(field_of(event, "delta", "text")))
            if str(event.get("index")) in self._calls:
                self._extend(event.get("index"), "", field_of(event, "delta", "partial_json"))

    def _add_delta(self, delta: Any) -> None:
        self._text.append(_text(field_of(delta, "content")))
        for call in listed(field_of(delta, "tool_calls")):
            self._extend(
                field_of(call, "index"), *(field_of(call, "function", n) for n in ("name", "arguments"))
            )

    def _extend(self, place: object, name: object, arguments: object) -> None:
        call = self._calls.setdefault(str(place), ["", ""])
        call[0], call[1] = call[0] + _text(name), call[1] + _text(arguments)


def reply_body(event: Any) -> dict[str, Any] | None:
    """The reply that an event is or carries, if it names one."""
    if not isinstance(event, dict):
        return None
    kind = _text(event.get("type"))
    if kind == "message_start" or kind.startswith("response."):
        body = event.get("message", event.get("response"))
        return body if isinstance(body, dict) else None
    is_reply = (
        "choices" in event
        or event.get("object") in ("response", "response.compaction")
        or (event.get("object") == "list" and "usage" in event)
        or (kind == "message" and event.get("role") == "assistant")
    )
    return event if is_reply else None


def stream_events(lines: Iterable[str]) -> Iterator[Any]:
    """The JSON of each `data:` line. Both APIs keep an event to one line."""
    for line in lines:
        if line.startswith("data:"):
            try:
                yield json.loads(line[5:])
            except (ValueError, RecursionError):
                continue


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""

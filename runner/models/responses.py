"""Assembles an OpenAI or Anthropic reply from its JSON body or from the events of its stream."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from runner.contract import Message, ToolCall
from runner.models.refusals import error_in
from runner.models.stops import read_stop
from runner.models.tiers import named_tiers
from runner.models.wire import as_list, first_item, get_nested, parse_reply


@dataclass
class _PartialCall:
    name: str = ""
    arguments: str = ""


@dataclass
class ResponseAccumulator:
    id: str | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None
    stop: str | None = None
    is_embedding: bool = False
    # The fields that name the reply's service tier.
    tiers: dict[str, str] = field(default_factory=dict)
    # An error that arrived inside the reply, as JSON.
    error: str | None = None
    # Whether the model had begun to write, even if only reasoning that is not shown.
    has_output: bool = False
    _is_refusal: bool = False
    _full_message: Message | None = None
    # The finished items of a Responses stream. ChatGPT's server leaves them out of the last event.
    _items: list[Any] = field(default_factory=list)
    _text_chunks: list[str] = field(default_factory=list)
    # The tool calls streamed so far, by their index in the reply.
    _calls: dict[str, _PartialCall] = field(default_factory=dict)

    @property
    def message(self) -> Message:
        if self._full_message is not None:
            return self._full_message
        if self._items:
            return parse_reply({"output": self._items})
        calls = [ToolCall(index, call.name, call.arguments) for index, call in self._calls.items()]
        return Message("assistant", "".join(self._text_chunks), calls)

    def add(self, event: Any) -> None:
        """Adds one stream event, or a complete response body."""
        event_type = get_nested(event, "type")
        body = reply_body(event)
        if error := error_in(event):
            self.error = json.dumps(error)
        if _text(event_type).startswith(("content_block_", "response.output_")):
            self.has_output = True
        if body is not None:
            self._add_body(body, is_stream_start=event_type == "message_start")
        elif event_type == "response.output_item.done":
            self._items.append(event.get("item"))
        elif event_type == "message_delta":
            self.tiers |= named_tiers(event.get("usage"))
            self.stop = _text(get_nested(event, "delta", "stop_reason"))
            if isinstance(event.get("usage"), dict):
                counts = {name: count for name, count in event["usage"].items() if count is not None}
                self.usage = (self.usage or {}) | counts
        elif event_type == "content_block_start" and get_nested(event, "content_block", "type") == "tool_use":
            self._extend_call(event.get("index"), name=get_nested(event, "content_block", "name"))
        elif event_type == "content_block_delta":
            self._text_chunks.append(_text(get_nested(event, "delta", "text")))
            if str(event.get("index")) in self._calls:
                self._extend_call(event.get("index"), arguments=get_nested(event, "delta", "partial_json"))

    def _add_body(self, body: dict[str, Any], is_stream_start: bool) -> None:
        self.id = _text(body.get("id")) or self.id
        self.model = _text(body.get("model")) or self.model
        self.is_embedding = body.get("object") == "list"
        if isinstance(body.get("usage"), dict):
            self.usage = dict(body["usage"])
            if is_stream_start:
                # The output count at the start of a stream is a placeholder.
                self.usage["output_tokens"] = None
        choice = first_item(body.get("choices"))
        self.tiers |= named_tiers(body, body.get("usage"))
        delta = get_nested(choice, "delta")
        self._is_refusal |= bool(get_nested(delta, "refusal"))
        if stop := read_stop(body):
            self.stop = "refusal" if self._is_refusal else stop
        if delta is not None:
            self._add_chat_delta(delta)
        elif not is_stream_start and (choice or "content" in body or body.get("output")):
            self._full_message = parse_reply(body)

    def _add_chat_delta(self, delta: Any) -> None:
        if isinstance(delta, dict) and any(value for name, value in delta.items() if name != "role"):
            self.has_output = True
        self._text_chunks.append(_text(get_nested(delta, "content")))
        for call in as_list(get_nested(delta, "tool_calls")):
            self._extend_call(
                get_nested(call, "index"),
                name=get_nested(call, "function", "name"),
                arguments=get_nested(call, "function", "arguments"),
            )

    def _extend_call(self, index: object, name: object = "", arguments: object = "") -> None:
        call = self._calls.setdefault(str(index), _PartialCall())
        call.name += _text(name)
        call.arguments += _text(arguments)


def reply_body(event: Any) -> dict[str, Any] | None:
    """Returns the event itself if it is a reply, the reply that it wraps, or None."""
    if not isinstance(event, dict):
        return None
    event_type = _text(event.get("type"))
    if event_type == "message_start" or event_type.startswith("response."):
        body = event.get("message", event.get("response"))
        return body if isinstance(body, dict) else None
    is_reply = (
        "choices" in event
        or event.get("object") in ("response", "response.compaction")
        or (event.get("object") == "list" and "usage" in event)
        or (event_type == "message" and event.get("role") == "assistant")
    )
    return event if is_reply else None


def stream_events(lines: Iterable[str]) -> Iterator[Any]:
    """Yields the JSON of each `data:` line. Both APIs put each event on a single line."""
    for line in lines:
        if line.startswith("data:"):
            try:
                yield json.loads(line.removeprefix("data:"))
            except (ValueError, RecursionError):
                continue


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""

"""Puts a reply back together in its first order, with its reasoning between its texts and tool calls.

A layout is the reply's list of parts, kept in `Message.opaque`. Texts and calls are only placeholders
in it, since a history policy may shorten them.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from runner.contract import Message, ToolCall

Part = dict[str, Any]


def text_placeholder(text: str, **fields: Any) -> Part:
    return {"placeholder": "text", "characters": len(text), **fields}


def call_placeholder(**fields: Any) -> Part:
    return {"placeholder": "call", **fields}


def filled_parts(message: Message, layout: Sequence[Part]) -> Iterator[tuple[Part, str | ToolCall | None]]:
    """Yields each part's own fields, with its text or its call. A part that is reasoning has neither."""
    lengths = [part["characters"] for part in layout if part.get("placeholder") == "text"]
    texts = iter(_split_text(message.text, lengths))
    calls = iter(message.calls)
    for part in layout:
        if "placeholder" not in part:
            yield part, None
            continue
        value: str | ToolCall | None = (
            next(texts, None) if part["placeholder"] == "text" else next(calls, None)
        )
        if value:
            yield {name: part[name] for name in part if name not in ("placeholder", "characters")}, value
    yield from (({}, text) for text in texts if text)
    yield from (({}, call) for call in calls)


def _split_text(text: str, lengths: Sequence[int]) -> list[str]:
    """Undoes the joining of a reply's texts by line breaks. A text that has been changed stays whole."""
    if sum(lengths) + len(lengths) - 1 != len(text):
        return [text]
    texts = []
    for length in lengths:
        texts.append(text[:length])
        text = text[length + 1 :]
    return texts

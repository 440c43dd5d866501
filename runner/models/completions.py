"""Validates a model's return values against the contract."""

import json
from collections.abc import Callable
from dataclasses import replace

from runner.contract import Completion, Message, ToolCall, Usage
from runner.io.text import storable


def validate_completion(completion: object, mask: Callable[[str], str], reply_number: int) -> Completion:
    """Returns a copy that is safe to store, with secrets masked and a unique id on every tool call."""
    if not isinstance(completion, Completion) or not isinstance(completion.message, Message):
        raise TypeError("complete() must return a runner.contract.Completion that holds a Message")
    validate_usage(completion.usage)

    def clean(field_name: str, text: object) -> str:
        if not isinstance(text, str):
            raise TypeError(f"{field_name} must be text, not {type(text).__name__}")
        return storable(mask(text))

    message = completion.message
    call_ids = [call.id for call in message.calls]
    calls = []
    for position, call in enumerate(message.calls):
        # Some servers omit call ids, or repeat the same one.
        has_unique_id = call.id and call_ids.count(call.id) == 1
        call_id = call.id if has_unique_id else f"call_{reply_number}_{position}"
        calls.append(
            ToolCall(
                clean("ToolCall.id", call_id),
                clean("ToolCall.name", call.name),
                clean("ToolCall.arguments", call.arguments),
            )
        )
    text = clean("Message.text", message.text or "")
    opaque = json.loads(json.dumps(message.opaque))
    return replace(completion, message=Message("assistant", text, calls, opaque=opaque))


def validate_usage(usage: object) -> None:
    if usage is None:
        return
    if not isinstance(usage, Usage):
        raise TypeError(f"usage must be a runner.contract.Usage, not {type(usage).__name__}")
    for name, count in vars(usage).items():
        if count is None and name in ("output", "reasoning"):
            continue
        if type(count) is not int or count < 0:
            raise ValueError(f"Usage.{name} must be a non-negative integer, got {count!r}")

"""Holds what a model returns to the contract."""

import json
from collections.abc import Callable
from dataclasses import replace

from runner.contract import Completion, Message, ToolCall, Usage
from runner.io.text import storable


def checked(done: object, mask: Callable[[str], str], number: int) -> Completion:
    if not isinstance(done, Completion) or not isinstance(done.message, Message):
        raise TypeError("complete() must return a runner.contract.Completion that holds a Message")
    check_usage(done.usage)

    def clean(name: str, text: object) -> str:
        if not isinstance(text, str):
            raise TypeError(f"{name} must be text, not {type(text).__name__}")
        return storable(mask(text))

    said, calls = done.message, []
    ids = [call.id for call in said.calls]
    for place, call in enumerate(said.calls):
        # Some servers give calls no id, or the same one.
        name = clean(
            "ToolCall.id", call.id if call.id and ids.count(call.id) == 1 else f"call_{number}_{place}"
        )
        calls.append(
            ToolCall(name, clean("ToolCall.name", call.name), clean("ToolCall.arguments", call.arguments))
        )
    text, opaque = clean("Message.text", said.text or ""), json.loads(json.dumps(said.opaque))
    return replace(done, message=Message("assistant", text, calls, opaque=opaque))


def check_usage(usage: object) -> None:
    if usage is not None and not isinstance(usage, Usage):
        raise TypeError(f"usage must be a runner.contract.Usage, not {type(usage).__name__}")
    for name, count in vars(usage).items() if usage else ():
        if not (type(count) is int and count >= 0) and not (
            count is None and name in ("output", "reasoning")
        ):
            raise ValueError(f"Usage.{name} is no count of tokens: {count!r}")

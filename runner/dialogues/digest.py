"""A trajectory's digest, which is part of `items_digest`.

Stored runs are compared by it, so the text that is hashed is fixed here, whatever the classes are called.
"""

from typing import Any

from runner.contract import Message, ToolCall, ToolSchema, Usage
from runner.dialogues.dialogue import Dialogue, Probe, Request, Said, Stop
from runner.digests import value_digest

# For each class: its name in the hashed text, and its fields in order. A new field must be written
# only where it is set, or every stored digest changes.
LAYOUTS: dict[type, tuple[str, tuple[str, ...]]] = {
    Dialogue: ("Dialogue", ("id", "events", "stops", "system", "tools")),
    Said: ("Said", ("id", "message", "request", "sensitivity", "is_fresh")),
    Request: ("Request", ("model", "when", "usage")),
    Stop: ("Stop", ("item", "after", "probe")),
    Probe: ("Probe", ("query", "gold", "revoked", "answer", "outdated")),
    Message: ("Message", ("role", "text", "calls", "call_id", "opaque", "ends_prefix")),
    ToolCall: ("ToolCall", ("id", "name", "arguments")),
    ToolSchema: ("ToolSchema", ("name", "description", "parameters")),
    Usage: ("Usage", ("input", "output", "cache_read", "cache_write", "cache_write_1h", "reasoning")),
}


def trajectory_digest(trajectory: Dialogue) -> str:
    return value_digest(_serialize(trajectory))


def _serialize(value: Any) -> str:
    if type(value) in LAYOUTS:
        name, fields = LAYOUTS[type(value)]
        arguments = ", ".join(f"{field}={_serialize(getattr(value, field))}" for field in fields)
        return f"{name}({arguments})"
    if isinstance(value, list):
        return f"[{', '.join(map(_serialize, value))}]"
    if isinstance(value, tuple) and len(value) == 1:
        return f"({_serialize(value[0])},)"
    if isinstance(value, tuple):
        return f"({', '.join(map(_serialize, value))})"
    return repr(value)

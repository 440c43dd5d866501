"""Reads messages and tools as OpenAI's two APIs and Anthropic's write them. Images count for nothing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runner.contract import Message, ToolCall, ToolSchema
from runner.io.text import storable

# The model named by replies that Claude Code writes itself, without asking one.
SYNTHETIC = "<synthetic>"
_CALLS = ("tool_use", "toolCall", "function_call", "custom_tool_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output")


def field_of(value: Any, *trail: str) -> Any:
    for name in trail:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    text = content.get("text") if isinstance(content, dict) else content
    return storable(text) if isinstance(text, str) else ""


def call_of(block: dict[str, Any]) -> ToolCall:
    named = block["function"] if isinstance(block.get("function"), dict) else block
    given = named.get("arguments", named.get("input"))
    arguments = given if isinstance(given, str) else json.dumps(given or {}, ensure_ascii=False)
    name = text_of(named.get("name"))
    return ToolCall(text_of(block.get("call_id") or block.get("id")), name, storable(arguments))


def messages_of(record: Any) -> Iterator[Message]:
    """One of Anthropic's messages may hold several results, and so be several of ours."""
    if not isinstance(record, dict):
        return
    role, content = record.get("role"), record.get("content")
    if record.get("type") in _CALLS:
        yield Message("assistant", calls=[call_of(record)])
    elif record.get("type") in _RESULTS or role in ("tool", "toolResult", "function"):
        answers = (record.get(n) for n in ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "name"))
        yield Message(
            "tool", text_of(record.get("output", content)), call_id=text_of(next(filter(None, answers), ""))
        )
    elif role == "assistant":
        blocks = [block for block in listed(content) if field_of(block, "type") in _CALLS]
        blocks += [call for call in listed(record.get("tool_calls")) if isinstance(call, dict)]
        # The older form has no ids: a result names its function.
        if isinstance(older := record.get("function_call"), dict):
            blocks.append(older | {"id": older.get("name")})
        yield Message("assistant", text_of(content), list(map(call_of, blocks)))
    elif role in ("system", "developer"):
        yield Message("system", text_of(content))
    elif role == "bashExecution" and not record.get("excludeFromContext"):
        yield Message("user", text_of([record.get("command"), record.get("output")]))
    elif role == "user":
        results = [block for block in listed(content) if field_of(block, "type") in _RESULTS]
        yield from (message for result in results for message in messages_of(result))
        if text_of(content) or not results:
            yield Message("user", text_of(content))


def reply_of(body: dict[str, Any]) -> Message:
    choices = [field_of(choice, "message") for choice in listed(body.get("choices"))[:1]]
    records = choices or listed(body.get("output")) or [body]
    said = [m for r in records if isinstance(r, dict) for m in messages_of({**r, "role": "assistant"})]
    text = "\n".join(filter(None, (message.text for message in said)))
    return Message("assistant", text, [call for message in said for call in message.calls])


def request_of(body: dict[str, Any]) -> tuple[list[Message], list[ToolSchema]]:
    system = text_of(body.get("system") or body.get("instructions"))
    given = body.get("messages", body.get("input"))
    messages = [Message("system", system)] if system else []
    for record in given if isinstance(given, list) else [given]:
        messages += [Message("user", storable(record))] if isinstance(record, str) else messages_of(record)
    return messages, [schema_of(tool) for tool in listed(body.get("tools")) if isinstance(tool, dict)]


def schema_of(tool: dict[str, Any]) -> ToolSchema:
    named = tool["function"] if isinstance(tool.get("function"), dict) else tool
    shapes = (named.get(name) for name in ("parameters", "input_schema", "inputSchema"))
    parameters = next(filter(None, map(_json_schema, shapes)), {})
    return ToolSchema(
        text_of(named.get("name") or named.get("type")), text_of(named.get("description")), parameters
    )


def _json_schema(given: Any) -> dict[str, Any] | None:
    """Some exports hold it as JSON text, and Bedrock wraps it."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    given = given["json"] if isinstance(given, dict) and given.keys() == {"json"} else given
    return given if isinstance(given, dict) else None

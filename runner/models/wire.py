"""Parses messages and tools in the formats of OpenAI's two APIs and Anthropic's. Images are ignored."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from runner.contract import Message, ToolCall, ToolSchema
from runner.io.text import storable

# The model name on replies that Claude Code writes itself, without calling a model.
SYNTHETIC_MODEL = "<synthetic>"
_DEFAULT_NAMESPACE = "functions"
_CALL_TYPES = ("tool_use", "toolCall", "function_call", "custom_tool_call", "tool_search_call")
_RESULT_TYPES = ("tool_result", "function_call_output", "custom_tool_call_output")
# The keys under which a tool result may identify its call, in order of preference.
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "name")


def get_nested(value: Any, *keys: str) -> Any:
    """Returns the value at a path of nested keys, or None if any step is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: Any) -> list[Any]:
    """Returns the value if it is a list, and an empty list otherwise."""
    return value if isinstance(value, list) else []


def first_item(value: Any) -> Any:
    """Returns the first item if the value is a non-empty list, and None otherwise."""
    return value[0] if isinstance(value, list) and value else None


def content_text(content: Any) -> str:
    """Returns the text in a string, a content block or a list of either."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    text = content.get("text") if isinstance(content, dict) else content
    return storable(text) if isinstance(text, str) else ""


def parse_messages(record: Any) -> Iterator[Message]:
    """Parses one API message. An Anthropic message with several tool results yields one for each."""
    if not isinstance(record, dict):
        return
    role = record.get("role")
    content = record.get("content")
    if record.get("type") in _CALL_TYPES:
        yield Message("assistant", calls=[_parse_tool_call(record)])
    elif record.get("type") in _RESULT_TYPES or role in ("tool", "toolResult", "function"):
        call_id = next((record[key] for key in _CALL_ID_KEYS if record.get(key)), "")
        yield Message("tool", content_text(record.get("output", content)), call_id=content_text(call_id))
    elif role == "assistant":
        calls = [block for block in as_list(content) if get_nested(block, "type") in _CALL_TYPES]
        calls += [call for call in as_list(record.get("tool_calls")) if isinstance(call, dict)]
        # The legacy format has no call ids: a result refers to its call by the function's name.
        legacy_call = record.get("function_call")
        if isinstance(legacy_call, dict):
            calls.append(legacy_call | {"id": legacy_call.get("name")})
        yield Message("assistant", content_text(content), list(map(_parse_tool_call, calls)))
    elif record.get("type") == "tool_search_output":
        # The tools that it holds are counted with the request's other tools.
        yield Message("tool", "", call_id=content_text(record.get("call_id")))
    elif role in ("system", "developer") and record.get("type") != "additional_tools":
        yield Message("system", content_text(content))
    elif role == "bashExecution" and not record.get("excludeFromContext"):
        yield Message("user", content_text([record.get("command"), record.get("output")]))
    elif role == "user":
        results = [block for block in as_list(content) if get_nested(block, "type") in _RESULT_TYPES]
        for result in results:
            yield from parse_messages(result)
        text = content_text(content)
        if text or not results:
            yield Message("user", text)


def parse_reply(body: dict[str, Any]) -> Message:
    """Merges the text and tool calls of a response body into one assistant message."""
    if choices := as_list(body.get("choices")):
        records = [get_nested(choices[0], "message")]
    else:
        records = as_list(body.get("output")) or [body]
    messages: list[Message] = []
    for record in records:
        if isinstance(record, dict):
            messages += parse_messages({**record, "role": "assistant"})
    text = "\n".join(message.text for message in messages if message.text)
    calls = [call for message in messages for call in message.calls]
    return Message("assistant", text, calls)


def parse_request(body: dict[str, Any]) -> tuple[list[Message], list[ToolSchema]]:
    """Parses a request body into its messages, including any system prompt, and its tools."""
    system = content_text(body.get("system") or body.get("instructions"))
    messages = [Message("system", system)] if system else []
    records = body.get("messages", body.get("input"))
    if not isinstance(records, list):
        records = [records]
    for record in records:
        if isinstance(record, str):
            messages.append(Message("user", storable(record)))
        else:
            messages += parse_messages(record)
    tools = []
    for namespace, tool in offered_tools(body):
        schema = parse_tool_schema(tool)
        tools.append(replace(schema, name=_full_name(namespace, schema.name)))
    return messages, tools


def offered_tools(body: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yields each tool with its namespace, if any. The Responses API also takes tools among its input."""
    for container in (body, *as_list(body.get("input"))):
        for tool in as_list(get_nested(container, "tools")):
            if get_nested(tool, "type") == "namespace":
                members = as_list(tool.get("tools"))
                yield from ((tool.get("name"), member) for member in members if isinstance(member, dict))
            elif isinstance(tool, dict):
                yield None, tool


def _full_name(namespace: Any, name: str) -> str:
    """Joins the two as agents do for MCP tools: `mcp__graph` and `search` give `mcp__graph__search`."""
    if not isinstance(namespace, str) or namespace in ("", _DEFAULT_NAMESPACE):
        return name
    return f"{storable(namespace).removesuffix('__')}__{name}"


def parse_tool_schema(tool: dict[str, Any]) -> ToolSchema:
    function = _unwrap_function(tool)
    parameters: dict[str, Any] = {}
    for key in ("parameters", "input_schema", "inputSchema"):
        if schema := _parse_json_schema(function.get(key)):
            parameters = schema
            break
    name = content_text(function.get("name") or function.get("type"))
    return ToolSchema(name, content_text(function.get("description")), parameters)


def _parse_tool_call(block: dict[str, Any]) -> ToolCall:
    function = _unwrap_function(block)
    arguments = function.get("arguments", function.get("input"))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    call_id = content_text(block.get("call_id") or block.get("id"))
    name = "tool_search" if block.get("type") == "tool_search_call" else content_text(function.get("name"))
    return ToolCall(call_id, _full_name(block.get("namespace"), name), storable(arguments))


def _unwrap_function(record: dict[str, Any]) -> dict[str, Any]:
    """Chat Completions nests the fields of a tool or a call under `function`; other formats do not."""
    function = record.get("function")
    return function if isinstance(function, dict) else record


def _parse_json_schema(schema: Any) -> dict[str, Any] | None:
    """Some exports store the schema as JSON text, and Bedrock wraps it in a `json` key."""
    if isinstance(schema, str):
        with suppress(ValueError, RecursionError):
            schema = json.loads(schema)
    if isinstance(schema, dict) and schema.keys() == {"json"}:
        schema = schema["json"]
    return schema if isinstance(schema, dict) else None

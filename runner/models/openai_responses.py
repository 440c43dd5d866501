"""Requests and replies of OpenAI's Responses API. The server stores nothing: each request has it all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner.contract import Message, ToolCall, ToolSchema
from runner.models.live import valid_arguments
from runner.models.prompt_caches import cache_rules
from runner.models.reply_layout import Part, call_placeholder, filled_parts, text_placeholder
from runner.models.versions import model_version
from runner.models.wire import as_list, content_text, get_nested, parse_reply

# Each would change a request without the meter knowing.
RESERVED_OPTIONS = {
    *("input", "instructions", "prompt", "max_output_tokens"),
    *("previous_response_id", "conversation", "background"),
}
_CHAT_ONLY_OPTIONS = {
    *("seed", "stop", "logit_bias", "logprobs"),
    *("frequency_penalty", "presence_penalty", "response_format"),
}
# Options of Chat Completions that this API takes inside an object.
_NESTED_OPTIONS = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
_RESPONSES_ONLY_MODEL = re.compile(r"codex|-pro\b|deep-research")


def needs_responses(name: str, options: Mapping[str, Any]) -> bool:
    """Whether OpenAI's Chat Completions would refuse this model, or refuse it tools."""
    if _RESPONSES_ONLY_MODEL.search(name) or "reasoning" in options:
        return True
    effort = options.get("reasoning_effort")
    if effort == "none" or _CHAT_ONLY_OPTIONS & options.keys():
        return False
    # From 5.4 on, tools and reasoning do not go together there. From 5.6 on, reasoning is the default.
    return model_version("gpt", name) >= ((5, 4) if effort else (5, 6))


def build_request(
    name: str, messages: Sequence[Message], tools: Sequence[ToolSchema], options: Mapping[str, Any]
) -> dict[str, Any]:
    has_breakpoints = cache_rules(name).provider == "openai" and cache_rules(name).has_breakpoints
    fields: dict[str, Any] = {"store": False}
    # Models that do not reason refuse this.
    if model_version("gpt", name)[0] not in (3, 4):
        fields["include"] = ["reasoning.encrypted_content"]
    if has_breakpoints:
        # Otherwise the end of every prompt is written to the cache, at a price, whether or not it is reused.
        fields["prompt_cache_options"] = {"mode": "explicit"}
    fields |= options
    for option, (group, key) in _NESTED_OPTIONS.items():
        if option in fields:
            fields[group] = {**fields.get(group, {}), key: fields.pop(option)}
    request = {"model": name, "input": _input_items(messages, has_breakpoints), "extra_body": fields}
    if tools:
        # The default is strict, under which a model must give every optional parameter.
        request["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in tools]
    return request


def read_reply(body: dict[str, Any]) -> Message:
    items = [item for item in as_list(body.get("output")) if isinstance(item, dict)]
    reasoning = [item for item in items if item.get("type") == "reasoning"]
    # With nothing stored, an id alone stands for no reasoning, and the other items' ids would demand it.
    is_carried = all(item.get("encrypted_content") or item.get("content") for item in reasoning)
    kept_fields = ("id", "phase") if is_carried else ("phase",)
    layout: list[Part] = []
    for item in items:
        fields = {name: item[name] for name in kept_fields if item.get(name)}
        if item.get("type") == "reasoning":
            if is_carried:
                layout.append({name: value for name, value in item.items() if name != "status"})
        elif item.get("type") == "function_call":
            layout.append(call_placeholder(**fields))
        elif text := content_text(item.get("content")):
            layout.append(text_placeholder(text, **fields))
    spoken = [item for item in items if item.get("type") != "reasoning"]
    return replace(parse_reply({"output": spoken}), opaque=layout or None)


def _input_items(messages: Sequence[Message], has_breakpoints: bool) -> list[Part]:
    items: list[Part] = []
    last_input: Part = {}
    for message in messages:
        if message.role == "assistant":
            items += _assistant_items(message)
        else:
            last_input = {"type": "input_text", "text": message.text}
            content = [last_input] if has_breakpoints else message.text
            if message.role == "tool":
                items.append({"type": "function_call_output", "call_id": message.call_id, "output": content})
            else:
                items.append({"role": message.role, "content": content})
        if message.ends_prefix and has_breakpoints:
            # The model's own items take no breakpoint, so it goes on the input before them.
            last_input["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return items


def _assistant_items(message: Message) -> Iterator[Part]:
    # Reasoning is refused unless the item that it led to follows it.
    reasoning: list[Part] = []
    for fields, value in filled_parts(message, as_list(message.opaque)):
        if value is None:
            reasoning.append(fields)
            continue
        yield from reasoning
        reasoning = []
        if isinstance(value, ToolCall):
            call = {"call_id": value.id, "name": value.name or "unnamed"}
            yield fields | {"type": "function_call", **call, "arguments": valid_arguments(value.arguments)}
        elif get_nested(fields, "id"):
            content = [{"type": "output_text", "text": value, "annotations": []}]
            yield fields | {"type": "message", "role": "assistant", "status": "completed", "content": content}
        else:
            yield fields | {"role": "assistant", "content": value}

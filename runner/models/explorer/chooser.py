"""Handles a request by calling one of the offered tools, chosen from their schemas and the conversation."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from runner.contract import Message, ToolSchema
from runner.io.words import split_stems
from runner.models.explorer.actions import Plan

REQUEST = re.compile(r"(?:\A|\n\n)Request: ")
_ID = re.compile(r"\b[A-Z]+-\d+\b")


def choose_tool(messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Plan[str]:
    """Calls the tool that best matches the request, which is the last of the messages."""
    request = REQUEST.split(messages[-1].text)[-1]
    request_ids = _ID.findall(request)
    conversation_ids = [match for message in reversed(messages) for match in _ID.findall(message.text)]
    # If the request mentions ids, prefer the tools that accept an id of that kind.
    candidates = [tool for tool in tools if request_ids and _fill_arguments(tool, request_ids)] or tools
    scores = _score_tools(candidates, request)
    if not any(scores):
        return "No tool that I have fits that."
    tool = candidates[scores.index(max(scores))]
    (result,) = yield [(tool.name, _fill_arguments(tool, [*request_ids, *conversation_ids]))]
    return f"The result: {result}"


def _score_tools(tools: Sequence[ToolSchema], request: str) -> list[float]:
    """Scores each tool by the words that it shares with the request, giving rare words more weight."""
    words_by_tool = [
        split_stems(f"{tool.name} {tool.description} {' '.join(_required_parameters(tool))}")
        for tool in tools
    ]
    tool_counts = Counter(word for words in words_by_tool for word in words)
    request_words = split_stems(request)
    scores = []
    for words in words_by_tool:
        weights = [math.log(1 + len(tools) / tool_counts[word]) for word in words & request_words]
        scores.append(round(math.fsum(weights), 6))
    return scores


def _required_parameters(tool: ToolSchema) -> list[str]:
    names = tool.parameters.get("required")
    return list(map(str, names)) if isinstance(names, list) else []


def _fill_arguments(tool: ToolSchema, ids: Sequence[str]) -> dict[str, Any]:
    """Gives each parameter whose pattern requires an id prefix the first id with that prefix."""
    properties = tool.parameters.get("properties")
    if not isinstance(properties, dict):
        return {}
    arguments = {}
    for name, schema in properties.items():
        pattern = str(schema.get("pattern")) if isinstance(schema, dict) else ""
        for candidate in ids:
            prefix = candidate.partition("-")[0]
            if pattern.startswith(f"^{prefix}-"):
                arguments[name] = candidate
                break
    return arguments

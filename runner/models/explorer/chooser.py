"""Carries out a request with one of the tools offered, going only by their schemas and the conversation."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from runner.contract import Message, ToolSchema
from runner.io.words import words_of
from runner.models.explorer.moves import Plan

REQUEST = re.compile(r"(?:\A|\n\n)Request: ")
_ID = re.compile(r"\b[A-Z]+-\d+\b")


def choose(messages: Sequence[Message], tools: Sequence[ToolSchema]) -> Plan[str]:
    """`messages` ends with the request."""
    request = REQUEST.split(messages[-1].text)[-1]
    named = _ID.findall(request)
    known = [name for message in reversed(messages) for name in _ID.findall(message.text)]
    # A tool that takes no id of the kind that the request names is not meant.
    fitting = [tool for tool in tools if named and _arguments(tool, named)] or tools
    described = [words_of(f"{tool.name} {tool.description} {' '.join(_required(tool))}") for tool in fitting]
    holders, asked = Counter(word for words in described for word in words), words_of(request)
    scores = [
        round(math.fsum(math.log(1 + len(fitting) / holders[word]) for word in words & asked), 6)
        for words in described
    ]
    if not any(scores):
        return "No tool that I have fits that."
    tool = fitting[scores.index(max(scores))]
    (result,) = yield [(tool.name, _arguments(tool, [*named, *known]))]
    return f"The result: {result}"


def _required(tool: ToolSchema) -> list[str]:
    names = tool.parameters.get("required")
    return list(map(str, names)) if isinstance(names, list) else []


def _arguments(tool: ToolSchema, ids: Sequence[str]) -> dict[str, Any]:
    """For each parameter whose pattern starts with a prefix, the first id that has it."""
    found, properties = {}, tool.parameters.get("properties")
    for name, schema in properties.items() if isinstance(properties, dict) else ():
        pattern = str(schema.get("pattern")) if isinstance(schema, dict) else ""
        if match := next((i for i in ids if pattern.startswith(f"^{i.partition('-')[0]}-")), None):
            found[name] = match
    return found

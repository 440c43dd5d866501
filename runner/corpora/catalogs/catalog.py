"""Catalogs of tools, and their conversion to documents."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runner.contract import Document, ToolSchema
from runner.errors import one_line
from runner.io.text import storable
from runner.models.metering.prompts import schema_text

_MAX_SCHEMA_DEPTH = 6


@dataclass(frozen=True)
class CatalogTool:
    """A tool's schema, with the metadata that its catalog gives."""

    schema: ToolSchema
    namespace: str = ""
    # The description of the server that provides the tool.
    about: str = ""
    tags: Sequence[str] = ()
    # Empty unless the catalog assigns its own ids.
    id: str = ""


@dataclass(frozen=True)
class MockToolResult:
    """A tool's result when it is called on the right subject, and the part of it that answers the query."""

    result: str
    answer: str
    # The parameter that takes the subject's id.
    parameter: str | None = None
    # The kind of thing that the tool acts on, in words.
    subject: str = ""
    # The prefix of the subject's ids.
    prefix: str = ""


@dataclass(frozen=True)
class Query:
    id: str
    # `{}` is a placeholder for the subject in the gold tool's `MockToolResult`.
    text: str
    gold: Sequence[str]
    namespace: str


@dataclass(frozen=True)
class Catalog:
    tools: Mapping[str, CatalogTool]
    queries: Sequence[Query] = ()
    # Who labelled the queries.
    method: str = ""
    notes: Sequence[str] = ()
    mock_results: Mapping[str, MockToolResult] = field(default_factory=dict)
    size: int | None = None
    # Names or paths of other catalogs, whose tools pad this one up to `size`.
    distractors: Sequence[str] = ()


def assign_tool_ids(
    tools: Sequence[CatalogTool], existing: Mapping[str, CatalogTool] | None = None
) -> dict[str, CatalogTool]:
    """Assigns each tool an id: its name, or `server/name` if names collide.

    The result includes the `existing` tools, which keep their ids.
    """
    tools_by_id = dict(existing or {})
    # Identical entries, as in a list that was saved twice, count as one tool.
    unique_tools = list({repr(tool): tool for tool in tools}.values())
    name_counts = Counter(tool.id or tool.schema.name for tool in unique_tools)
    name_counts.update(tools_by_id.keys())
    for tool in unique_tools:
        name = tool.id or tool.schema.name
        if name_counts[name] > 1 and tool.namespace:
            name = f"{tool.namespace}/{name}"
        name = _normalise_line(name)
        tool_id = name
        number = 1
        while tool_id in tools_by_id:
            number += 1
            tool_id = f"{name}#{number}"
        tools_by_id[tool_id] = tool
    return tools_by_id


def document(name: str, tool: CatalogTool) -> Document:
    schema = tool.schema
    parameters = "; ".join(_describe_parameters(schema.parameters, 0))
    lines = (schema.name, tool.namespace, " ".join(tool.tags), schema.description, parameters, tool.about)
    text = "".join(f"{_normalise_line(line)}\n" for line in lines)
    return Document(name, text, "tool", storable(schema_text(replace(schema, name=name))))


def _describe_parameters(schema: Any, depth: int) -> Iterator[str]:
    """Yields each parameter's name, description and enum values, without JSON Schema's keywords."""
    if not isinstance(schema, dict) or depth > _MAX_SCHEMA_DEPTH:
        return
    for keyword in ("$defs", "definitions", "anyOf", "oneOf", "allOf"):
        subschemas = schema.get(keyword)
        if isinstance(subschemas, dict):
            subschemas = list(subschemas.values())
        if isinstance(subschemas, list):
            for subschema in subschemas:
                yield from _describe_parameters(subschema, depth + 1)
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return
    for name, subschema in properties.items():
        details = subschema if isinstance(subschema, dict) else {}
        choices = details["enum"] if isinstance(details.get("enum"), list) else []
        yield " ".join(map(str, [name, details.get("description") or "", *choices]))
        yield from _describe_parameters(details.get("items", details), depth + 1)


def _normalise_line(text: str) -> str:
    return unicodedata.normalize("NFC", storable(one_line(text)))

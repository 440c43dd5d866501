"""A catalog of tools, and how it becomes documents."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runner.contract import Document, ToolSchema
from runner.errors import one_line
from runner.io.text import storable
from runner.models.metering.prompts import schema_text

_MAX_DEPTH = 6


@dataclass(frozen=True)
class CatalogTool:
    """One tool, as its catalog lists it."""

    schema: ToolSchema
    namespace: str = ""
    # What its server says of itself.
    about: str = ""
    tags: Sequence[str] = ()
    # Only where the catalog has ids of its own.
    id: str = ""


@dataclass(frozen=True)
class MockToolResult:
    """What a tool returns when it is given the right subject, and the part of that which answers."""

    result: str
    answer: str
    # The parameter that names its subject, that subject in words, and how its ids start.
    parameter: str | None = None
    subject: str = ""
    prefix: str = ""


@dataclass(frozen=True)
class Query:
    id: str
    # `{}` stands for the subject of its tool's `MockToolResult`.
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
    # Other catalogs to fill up from, by name or path.
    distractors: Sequence[str] = ()


def by_id(
    tools: Sequence[CatalogTool], taken: Mapping[str, CatalogTool] | None = None
) -> dict[str, CatalogTool]:
    """A tool's id is its name, or `server/name` where names collide. Those already `taken` keep theirs."""
    found = dict(taken or {})
    # A list that was saved twice holds no second tool.
    tools = list({repr(tool): tool for tool in tools}.values())
    names = Counter([*(tool.id or tool.schema.name for tool in tools), *found])
    for tool in tools:
        name = tool.id or tool.schema.name
        name = _plain(f"{tool.namespace}/{name}" if names[name] > 1 and tool.namespace else name)
        number = 1
        while (numbered := name + f"#{number}" * (number > 1)) in found:
            number += 1
        found[numbered] = tool
    return found


def document(name: str, tool: CatalogTool) -> Document:
    schema = tool.schema
    parameters = "; ".join(_described(schema.parameters, 0))
    lines = (schema.name, tool.namespace, " ".join(tool.tags), schema.description, parameters, tool.about)
    text = "".join(f"{_plain(line)}\n" for line in lines)
    return Document(name, text, "tool", storable(schema_text(replace(schema, name=name))))


def _described(schema: Any, depth: int) -> Iterator[str]:
    """Each parameter's name, description and choices, without JSON Schema's own words."""
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return
    for key in ("$defs", "definitions", "anyOf", "oneOf", "allOf"):
        parts = schema.get(key)
        for part in parts.values() if isinstance(parts, dict) else parts if isinstance(parts, list) else ():
            yield from _described(part, depth + 1)
    properties = schema.get("properties")
    for name, inner in properties.items() if isinstance(properties, dict) else ():
        details = inner if isinstance(inner, dict) else {}
        choices = details["enum"] if isinstance(details.get("enum"), list) else []
        yield " ".join(map(str, [name, details.get("description") or "", *choices]))
        yield from _described(details.get("items", details), depth + 1)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", storable(one_line(text)))

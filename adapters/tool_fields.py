"""Splits a tool's document into its fields. Any other document is treated as one long description."""

from dataclasses import dataclass

from runner.contract import Document


@dataclass(frozen=True)
class ToolFields:
    name: str
    namespace: str
    tags: str
    description: str
    parameters: str
    about: str


def tool_fields(document: Document) -> ToolFields:
    if document.schema:
        return ToolFields(*document.lines)
    return ToolFields(document.id, document.id.rpartition("/")[0], "", document.text, "", "")

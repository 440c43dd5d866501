"""The explorer's moves. Each yields calls, is sent their results, and does nothing without its tool."""

import re
from collections.abc import Generator, Mapping, Sequence
from typing import Any, TypeVar

from runner.contract import ToolSchema
from runner.models.explorer.notes import Notes, Place

T = TypeVar("T")
Call = tuple[str, Mapping[str, Any]]
Plan = Generator[list[Call], list[str], T]

_OURS = ("list", "grep", "read", "edit", "test", "related")
_ASKS = re.compile(r"query|name|symbol|pattern|question|text", re.IGNORECASE)
_FINDS = re.compile(r"search|find|explore|query|look", re.IGNORECASE)


class Moves:
    def __init__(self, tools: Sequence[ToolSchema]) -> None:
        self.notes, self._tools = Notes(), {tool.name: tool for tool in tools}

    def has(self, tool: str) -> bool:
        return tool in self._tools

    def raw(self, tool: str, *arguments: Mapping[str, Any]) -> Plan[list[str]]:
        if not (arguments and self.has(tool)):
            return []
        return (yield [(tool, given) for given in arguments])

    def call(self, tool: str, *arguments: Mapping[str, Any]) -> Plan[list[Place]]:
        results = yield from self.raw(tool, *arguments)
        return [place for text in results if not text.startswith("error:") for place in self.notes.take(text)]

    def read(self, places: Sequence[Place], least: int = 1) -> Plan[list[Place]]:
        spans = ({"path": p.path, "first": p.first, "last": max(p.last, p.first + least - 1)} for p in places)
        return (yield from self.call("read", *spans))

    def search(self, query: str) -> Plan[list[Place]]:
        """Through the first tool that finds things and needs nothing but a text."""
        for tool in (
            tool for tool in self._tools.values() if tool.name not in _OURS and _FINDS.search(tool.name)
        ):
            needed = tool.parameters.get("required") or [*tool.parameters.get("properties", ())][:1]
            if len(needed) == 1 and _ASKS.search(needed[0]):
                return (yield from self.call(tool.name, {needed[0]: query}))
        return []

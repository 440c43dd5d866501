"""The explorer's tool calls.

Each action is a generator that yields a batch of calls and is sent their results.
It does nothing if its tool is not offered.
"""

import re
from collections.abc import Generator, Mapping, Sequence
from typing import Any, TypeVar

from runner.contract import ToolSchema
from runner.models.explorer.notes import CodeLocation, Notes

T = TypeVar("T")
Call = tuple[str, Mapping[str, Any]]
Plan = Generator[list[Call], list[str], T]

_NON_SEARCH_TOOLS = ("list", "grep", "read", "edit", "test", "related")
_QUERY_PARAMETER = re.compile(r"query|name|symbol|pattern|question|text", re.IGNORECASE)
_SEARCH_TOOL_NAME = re.compile(r"search|find|explore|query|look", re.IGNORECASE)


class ExplorerActions:
    def __init__(self, tools: Sequence[ToolSchema]) -> None:
        self.notes = Notes()
        self._tools = {tool.name: tool for tool in tools}

    def has_tool(self, tool: str) -> bool:
        return tool in self._tools

    def call_raw(self, tool: str, *argument_sets: Mapping[str, Any]) -> Plan[list[str]]:
        """Calls the tool once for each set of arguments, and returns the results as text."""
        if not argument_sets or not self.has_tool(tool):
            return []
        return (yield [(tool, arguments) for arguments in argument_sets])

    def call(self, tool: str, *argument_sets: Mapping[str, Any]) -> Plan[list[CodeLocation]]:
        """Like `call_raw`, but adds the results to the notes and returns the locations in them."""
        results = yield from self.call_raw(tool, *argument_sets)
        locations = []
        for text in results:
            if not text.startswith("error:"):
                locations += self.notes.add_text(text)
        return locations

    def read(self, locations: Sequence[CodeLocation], min_lines: int = 1) -> Plan[list[CodeLocation]]:
        argument_sets = []
        for location in locations:
            last = max(location.last, location.first + min_lines - 1)
            argument_sets.append({"path": location.path, "first": location.first, "last": last})
        return (yield from self.call("read", *argument_sets))

    def search(self, query: str) -> Plan[list[CodeLocation]]:
        """Calls the first tool that is named like a search tool and requires only a query."""
        for tool in self._tools.values():
            if tool.name in _NON_SEARCH_TOOLS or not _SEARCH_TOOL_NAME.search(tool.name):
                continue
            required = tool.parameters.get("required") or list(tool.parameters.get("properties", ()))[:1]
            if len(required) == 1 and _QUERY_PARAMETER.search(required[0]):
                return (yield from self.call(tool.name, {required[0]: query}))
        return []

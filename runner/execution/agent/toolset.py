"""An option of the `tools` group: what the agent is offered, and whether it is handed context first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from runner.errors import InputError, unknown
from runner.execution.agent.browsing import grep, list_folder, read
from runner.execution.agent.tools import AgentTool, Observation, built_in_tool
from runner.execution.agent.workspace import Workspace

_BROWSING: dict[str, Callable[..., Observation]] = {"list": list_folder, "grep": grep, "read": read}
RETRIEVER, CATALOG = "retriever", "catalog"


@dataclass(frozen=True)
class Toolset:
    offer: Sequence[str] = ()
    inject: bool = True
    # Globs of an MCP server's tools that the agent is not shown.
    hide: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in self.offer:
            if name not in (known := (*_BROWSING, RETRIEVER, CATALOG)):
                raise InputError(unknown("tool in tools.offer", str(name), known))

    def browsing(self, workspace: Workspace) -> list[AgentTool]:
        return [
            built_in_tool(name, partial(run, workspace))
            for name, run in _BROWSING.items()
            if name in self.offer
        ]

    def adopted(self, called: Sequence[str], tools: Sequence[AgentTool]) -> bool | None:
        """Whether the retriever was called, if it was there to be."""
        if RETRIEVER not in self.offer:
            return None
        return any(tool.is_under_test and tool.schema.name in called for tool in tools)

    def shows(self, name: str) -> bool:
        return not any(fnmatchcase(name, str(glob)) for glob in self.hide)

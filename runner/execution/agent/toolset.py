"""An option of the `tools` group: which tools the agent is offered, and whether it gets context up front."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from runner.errors import InputError, unknown
from runner.execution.agent.browsing import grep, list_folder, read
from runner.execution.agent.tools import AgentTool, Observation, built_in_tool
from runner.execution.agent.workspace import Workspace

_BROWSING_TOOLS: dict[str, Callable[..., Observation]] = {"list": list_folder, "grep": grep, "read": read}
RETRIEVER = "retriever"
CATALOG = "catalog"


@dataclass(frozen=True)
class Toolset:
    offer: Sequence[str] = ()
    # Whether the retriever's context is put in front of the question.
    inject: bool = True
    # Globs for the tools of an MCP server that are hidden from the agent.
    hide: Sequence[str] = ()

    def __post_init__(self) -> None:
        valid_names = (*_BROWSING_TOOLS, RETRIEVER, CATALOG)
        for name in self.offer:
            if name not in valid_names:
                raise InputError(unknown("tool in tools.offer", str(name), valid_names))

    def browsing_tools(self, workspace: Workspace) -> list[AgentTool]:
        """Returns whichever of the `list`, `grep` and `read` tools are offered."""
        return [
            built_in_tool(name, partial(run, workspace))
            for name, run in _BROWSING_TOOLS.items()
            if name in self.offer
        ]

    def adopted(self, called: Sequence[str], tools: Sequence[AgentTool]) -> bool | None:
        """Whether the agent called the retriever. Returns None if the retriever was not offered."""
        if RETRIEVER not in self.offer:
            return None
        return any(tool.is_under_test and tool.schema.name in called for tool in tools)

    def is_hidden(self, name: str) -> bool:
        return any(fnmatchcase(name, str(glob)) for glob in self.hide)
